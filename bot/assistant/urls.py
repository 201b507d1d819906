"""URLs in a model's text. One that it made up could carry what it has read to another host."""

import re
from collections.abc import Callable, Container

from bot.assistant.prose import CODE

REMOVED = "‹link removed›"

_URL = re.compile(
    r"""(?:
        [a-z][a-z0-9+.-]{0,20}:// | :// | (?:https?|mailto):(?=[^\s*_]) | \bwww\.
        | \b(?:[a-z0-9-]{1,63}\.){1,8}(?:com|net|org|io|gg|gift|new|me|co|app|dev|xyz)[/?](?=\w)
    )[^\s<>`"⟦|]*""",
    re.IGNORECASE | re.VERBOSE,
)
_MASKED = re.compile(r"\[([^\[\]\n]{0,200})\]\(<?([^\s()<>]{1,500})>?\)")
_MASKED_OTHERWISE = re.compile(r"\](?=\((?:\s*$|[^)]{0,2000}:))")  # or one that goes on next line
# What Discord would read as more of a URL, in text that only looks like code or through an emoji.
_RUN_ON = re.compile(r"""://[^\s<>`"⟦]*+[>`"]?+[`"'*,;.:!?)\]}]{0,3}+(?=[^\s<⟦]|<a?:)""")
_AFTER_URL = ".,;:!?'*_~”’"
_CLOSERS = {")": "(", "]": "["}


def urls_in(text: str) -> list[str]:
    """Return the whole URLs of a message: not one that was cut short."""
    return [url for match in _URL.findall(text) if not (url := trimmed(match)).endswith("…")]


def url_spans(text: str) -> list[tuple[int, int]]:
    return [(each.start(), each.start() + len(trimmed(each[0]))) for each in _URL.finditer(text)]


def keep_urls(text: str, allowed: Container[str]) -> tuple[str, list[str]]:
    """Remove all but the allowed URLs, and show those bare. Also return the ones kept.

    Code stays whole, since Discord links nothing in it.
    """
    pieces = CODE.split(text)
    kept = [url for code in pieces[1::2] for url in urls_in(code) if url in allowed]
    for number in range(0, len(pieces), 2):
        pieces[number], urls = _keep_urls(pieces[number], allowed)
        kept += urls
    checked = "".join(pieces)
    # A removal can change which backticks pair up, and then nothing is sure to be code.
    if CODE.findall(checked) != pieces[1::2]:
        return _keep_urls(text, allowed)
    return checked, kept


def _keep_urls(text: str, allowed: Container[str]) -> tuple[str, list[str]]:
    kept = []

    def unmasked(link: re.Match[str]) -> str:
        label, target = link.groups()
        if not _URL.match(target):
            return link[0]  # code, such as handlers[0](event)
        return target if label == target else f"{label}: {target}"

    def checked(url: str) -> str:
        if url not in allowed:
            return REMOVED
        kept.append(url)
        return url

    # Discord reads escapes in a link's target, so one that looks like no URL here may be one there.
    text = _MASKED_OTHERWISE.sub("] ", _MASKED.sub(unmasked, text))
    return _RUN_ON.sub(r"\g<0> ", _replace_urls(text, checked)), kept


def _replace_urls(text: str, replacement: Callable[[str], str]) -> str:
    def replaced(match: re.Match[str]) -> str:
        url = trimmed(match[0])
        return replacement(url) + match[0][len(url) :]

    return _URL.sub(replaced, text)


def trimmed(url: str, punctuation: str = _AFTER_URL) -> str:
    """Leave out the punctuation and Markdown that end the sentence around it."""
    spare = {closer: url.count(closer) - url.count(opener) for closer, opener in _CLOSERS.items()}
    end = len(url)
    while end and (url[end - 1] in punctuation or spare.get(url[end - 1], 0) > 0):
        end -= 1
        spare[url[end]] = spare.get(url[end], 0) - 1
    return url[:end]

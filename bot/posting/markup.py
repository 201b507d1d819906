"""Make other people's text inert in Discord: no formatting, masked link, ping or preview.

Spoilers are the one kind of markup that is kept.
"""

import re
from collections.abc import Iterable

from bot.assistant.urls import trimmed
from searchlib.text import spoilers
from searchlib.text.passages import cut

BREAK = "\u200b"  # a zero-width space, which reads as nothing and stops Discord's patterns

_URL = re.compile(
    r"https?://[^\s<>\"`|\\\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+", re.IGNORECASE
)
_AFTER_URL = ".,:;!?'*_~"
_CUSTOM_EMOJI = re.compile(r"<a?(:\w{2,32}:)\d{15,20}>")
# Controls, lone surrogates, and direction overrides, which would reorder the text that follows.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_INLINE = re.compile(r"[\\*_~|`\[\]<]")
_LINE_START = re.compile(r"^([^\S\n]*)([#>+-])|^([^\S\n]*\d+)(\.)(?=\s)", re.MULTILINE)
_PING = r"@(?=everyone|here|[!&]?\d{15})"
_INVITE = r"discord(?=\.gg/|\.gift/|\.new/|(?:app)?\.com/(?:invite|gifts|template)/)"
_LIVE = re.compile(rf"{_PING}|{_INVITE}|:(?=//)", re.IGNORECASE)
_LIVE_MARKUP = re.compile(
    rf"{_PING}|(?<!://){_INVITE}|<(?=#\d|/[^<>]+:\d+>|id:)|\](?=\(\s*<?[a-z][\w+.-]*:/)",
    re.IGNORECASE,
)


def escape(text: str) -> str:
    """Chat text as its author typed it. Its URLs can be clicked and are not previewed."""
    return highlight(text, ())


def escape_name(text: str) -> str:
    """A name, query or link label, on one line and with nothing to click."""
    escaped = (
        spoiler(_escape_words(each.text)) if each.hidden else _escape_words(each.text)
        for each in spoilers.read(spoilers.one_line(text))
    )
    return _escape_line_starts("".join(escaped))


def highlight(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Escaped chat text with the given spans in bold. A URL is bold whole or not at all."""
    bold = [False] * len(text)
    for start, end in spans:
        bold[start:end] = [True] * len(bold[start:end])
    marked = []
    for each in spoilers.read(text):
        escaped = _with_bold(each.text, bold[each.start : each.start + len(each.text)])
        marked.append(spoiler(escaped) if each.hidden else escaped)
    return _escape_line_starts("".join(marked))


def spoiler(markdown: str) -> str:
    """Cover markdown that has no two bars in a row."""
    if not markdown.strip():
        return markdown
    return f"||{markdown}{BREAK}||" if markdown.endswith("|") else f"||{markdown}||"


def _with_bold(text: str, bold: list[bool]) -> str:
    pieces: list[tuple[str, bool]] = []
    done = 0
    for start, end in [*_urls(text), (len(text), len(text))]:
        while done < start:
            stop = next((at for at in range(done, start) if bold[at] != bold[done]), start)
            pieces.append((_escape_words(text[done:stop]), bold[done]))
            done = stop
        if start < end:
            pieces.append((f"<{_UNPRINTABLE.sub('', text[start:end])}>", any(bold[start:end])))
        done = end
    marked = "".join(
        f"**{piece}**" if strong and piece.strip() else piece for piece, strong in pieces
    )
    return marked.replace("****", "")


def disarm(markdown: str) -> str:
    """A model's markdown with its formatting kept, and no mention, masked link or invite live.

    URLs are left as they are, for the caller to vet.
    """
    return _LIVE_MARKUP.sub(rf"\g<0>{BREAK}", _printable(markdown))


def disarm_code(code: str) -> str:
    """Code is disarmed too, and of every invitation: its URLs have not been vetted."""
    return re.sub(rf"(?i)(?<=://){_INVITE}", rf"\g<0>{BREAK}", disarm(code))


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, ending in an ellipsis where some were cut."""
    chars = limit - 1  # fewer, where a spoiler's bars take room
    short = text
    while len(short) > limit:
        short = cut(text, len(text[:chars].rstrip()))
        chars = max(chars - max((len(short) - limit) // 2, 1), 0)
    return short


def _printable(text: str) -> str:
    """With custom emoji as `:name:`, whose last colon must not begin a URL's `://`."""
    text = re.sub(r"(?<=\d{15}>)(?=/)", BREAK, _UNPRINTABLE.sub("", text))
    return _CUSTOM_EMOJI.sub(r"\1", text)


def _urls(text: str) -> Iterable[tuple[int, int]]:
    for match in _URL.finditer(text):
        url = trimmed(match[0], _AFTER_URL)
        # A URL that was cut short would lead somewhere else.
        if not match[0].endswith("…") and not url.endswith("://"):
            yield match.start(), match.start() + len(url)


def _escape_words(text: str) -> str:
    return _INLINE.sub(r"\\\g<0>", _LIVE.sub(rf"\g<0>{BREAK}", _printable(text)))


def _escape_line_starts(text: str) -> str:
    return _LINE_START.sub(r"\1\3\\\2\4", text)

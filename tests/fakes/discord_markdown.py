"""What Discord's client makes of a message's markup.

A model of its parser, which tries rules in order at each place and reads what a rule matched as a
text of its own. It shares nothing with the bot's reading. Discord publishes no grammar, so the
rules follow the simple-markdown library that the client builds on.
"""

import re
from dataclasses import dataclass, field

_RULES = [
    (kind, re.compile(pattern, re.DOTALL | re.ASCII))
    for kind, pattern in [
        ("line", r"(?:> |#{1,3} |-# | *(?:[*-]|\d+\.) )([^\n]*)"),
        ("code", r"```(?:[\w+.#-]+?\n)?\n*([^\n].*?)\n*```"),
        ("text", r"\\([^0-9A-Za-z\s])"),
        ("link", r"<([^: >]+:/[^ >]+)>"),
        ("link", r"((?i:https?)://[^\s<]+[^<.,:;\"')\]\s])"),
        ("link", r"\[[^\[\]]*\]\(\s*<?([^\s>)]*)>?\)"),
        ("style", r"\*(?=\S)((?:\*\*|\\.|\s+(?:\\.|[^\s*\\]|\*\*)|[^\s*\\])+?)\*(?!\*)"),
        ("style", r"_((?:__|\\.|[^\\_])+?)_\b"),
        ("style", r"\*\*((?:\\.|[^\\])+?)\*\*(?!\*)"),
        ("style", r"__((?:\\.|[^\\])+?)__(?!_)"),
        ("style", r"~~(.+?)~~(?!_)"),
        ("code", r"(`+)(.*?[^`])\1(?!`)"),
        ("spoiler", r"\|\|(.+?)\|\|"),
        ("text", r"(.)"),
    ]
]


@dataclass
class Seen:
    open: str = ""  # what is read without a click, code and links included
    hidden: str = ""
    code: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


def citation(message, channel_url=None):
    """How the bot cites a message: its day as a timestamp, and a link."""
    seconds = ((message.id >> 22) + 1420070400000) // 1000
    url = f"{channel_url}/{message.id}" if channel_url else message.jump_url
    return f"(<t:{seconds}:d> [Jump](<{url}>))"


def seen(markup):
    result = Seen()
    _read(markup, result, hidden=False, top=True)
    return result


def _read(markup, result, hidden, top):
    at = 0
    while at < len(markup):
        line_start = top and (not at or markup[at - 1] == "\n")
        for kind, rule in _RULES[0 if line_start else 1 :]:
            if match := rule.match(markup, at):
                _add(kind, match[match.lastindex], result, hidden)
                at = match.end()
                break


def _add(kind, text, result, hidden):
    if kind in ("line", "style", "spoiler"):
        _read(text, result, hidden or kind == "spoiler", top=False)
        return
    if kind == "code":
        result.code.append(text)
    elif kind == "link":
        result.links.append(text)
    if hidden:
        result.hidden += text
    else:
        result.open += text

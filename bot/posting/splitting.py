"""Divide long output into messages that each read properly alone."""

import re

MESSAGE_CHARS = 2000
FENCE = "```"
BARS = "||"

_TOKEN = re.compile(
    r"""
      \\.                                           # an escape
    | (?P<spoiler>\|\|)
    | (?P<fence>```(?:[\w+#.-]{1,20}(?=\n))?)
    | \[\[?(?:\\.|[^\\\[\]\n]){0,500}+\]\]?\([^\s)]*\)    # a masked link
    | <[^\s<>]+>                                    # a mention, a time or a quiet link
    | https?://[^\s`]+
    | ``[^`\n]+``(?!`) | `[^`\n]+`(?!`)
    | \*\*[^*`\n]+\*\*
    """,
    re.VERBOSE,
)


def split(text: str, limit: int = MESSAGE_CHARS) -> list[str]:
    """Parts of at most `limit` characters, cut between paragraphs, lines or words if possible.

    A code block or a spoiler that spans parts is closed and opened again. A link is cut only if
    it is longer than a whole part.
    """
    parts = []
    rest = text.strip()
    while len(rest) > limit:
        at, fence = _cut(rest, limit - len("\n" + FENCE))
        part, rest = rest[:at], rest[at:]
        if fence == BARS:
            parts.append(part + BARS)
            rest = BARS + rest
        elif fence:
            parts.append(f"{part}\n{FENCE}")
            rest = rest.removeprefix("\n")
            rest = rest[len(FENCE) :].lstrip() if rest.startswith(FENCE) else f"{fence}\n{rest}"
        else:
            parts.append(part.rstrip())
            rest = rest.lstrip(" ").lstrip("\n")
    return [part for part in (*parts, rest) if part.strip()]


def _cut(text: str, room: int) -> tuple[int, str]:
    """The best place to cut within `room`, and the fence or bars that are open there, if any."""
    window = text[: room * 2]
    inside: set[int] = set()
    fences: list[re.Match[str]] = []
    spoilers: list[range] = []
    position = 0
    while (token := _TOKEN.search(window, position)) and token.start() <= room:
        position = token.end()
        if len(fences) % 2:
            # In a code block nothing is markup but the closing fence.
            closing = window.find(FENCE, token.start(), position + len(FENCE) - 1)
            if closing >= 0:
                token = re.compile(FENCE).match(window, closing) or token
                position = token.end()
                fences.append(token)
        elif token["fence"]:
            fences.append(token)
            inside.update((position, position + 1))
        elif token["spoiler"]:
            closing = text.find(BARS, position + 1)
            if closing >= 0 and not (spoilers and token.start() <= spoilers[-1].stop):
                spoilers.append(range(position, closing))
                inside.update((position, closing))
        inside.update(range(token.start() + 1, position))

    allowed = [at for at in range(room, 0, -1) if at not in inside]
    roomy = [at for at in allowed if at > room // 2]
    best = (at for gap in ("\n\n", "\n", " ") for at in roomy if window.startswith(gap, at))
    at = next(best, allowed[0] if allowed else room)
    if any(at in spoiler for spoiler in spoilers):
        return at, BARS
    passed = [fence for fence in fences if fence.end() <= at]
    return at, passed[-1][0] if len(passed) % 2 else ""

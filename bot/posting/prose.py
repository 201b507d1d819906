"""A model's Markdown, written so that Discord can read it in only one way.

Code may hold a URL that nobody has vouched for, and a spoiler holds what must not show. One stray
`*` or backtick, even on another line, could make Discord end either early. So the text becomes
tokens that each close all that they open, and every other sign is escaped. A message may then be
cut, or lose a line, between any two tokens.
"""

import re
from collections.abc import Callable, Iterator

from bot.assistant import prose
from bot.assistant.lines import MARKS, fill_marks
from bot.assistant.urls import url_spans
from bot.posting.markup import BREAK, disarm, disarm_code, spoiler

_INLINE_CHARS = 500  # longer code becomes a block
_BLOCK_CHARS = 1500
_SPOILER_CHARS = 300  # a longer one becomes several, so that a message can end between them

_SIGN = re.compile(r"[\\*_~|`\[\]<]")
_TOKEN = re.compile(
    r"""
      (?P<kept> (?<![*_~\\]) (\*{1,3}|~~|(?<!\w)_{1,2}) (?=\S) [^\\*_~|`\[\]<\n]{1,200} (?<=\S) \2
                (?![*_~]|(?<=_)\w)
              | \\[\\*_~|`\[\]<\#>.-] | <t:\d{1,12}(?::[a-zA-Z])?> | \n | [^\S\n]{1,100} )
    | [^\W_]{1,100} | .
    """,
    re.VERBOSE,
)
_BULLET = re.compile(r"^( *)\*(?= )", re.MULTILINE)
_BOLD = re.compile(r"(?<!\*)\*\*(?=\S)([^*\n]{1,2000})(?<=\S)\*\*(?!\*)")
_PLAIN = re.compile(r"(?:(?!://)[^\0⟦\\_~|`\[\]<]){1,200}")


def render(markdown: str, citation: Callable[[tuple[int, ...]], str], room: int) -> list[str]:
    """Texts of at most `room` characters, with marks filled in by `citation`."""
    texts = [""]
    for word in _words(_tokens(markdown, citation), room):
        if len(texts[-1]) + len(word) >= room:
            texts.append("")
        if word.startswith((prose.FENCE, "||" + prose.FENCE)):
            # A list item, a quotation or a heading ends with its line, and would take the fence.
            texts[-1] = texts[-1].rstrip(" \t")
            if texts[-1] and not texts[-1].endswith("\n"):
                texts[-1] += "\n"
        texts[-1] += word
    return texts


def _words(tokens: Iterator[str], room: int) -> Iterator[str]:
    """Join the tokens that no space parts, as far as they fit."""
    word = ""
    for token in tokens:
        block = token.startswith((prose.FENCE, "||" + prose.FENCE))
        if block or token[:1].isspace() or len(word) + len(token) >= room:
            yield word
            word = ""
        word += token
    yield word


def _tokens(markdown: str, citation: Callable[[tuple[int, ...]], str]) -> Iterator[str]:
    """A break stands wherever something is left out, or its neighbours could join into a link."""
    for piece in _without_broken_bold(prose.read(markdown)):
        if piece.code:
            code = disarm_code(fill_marks(piece.text, lambda _: " "))
            if piece.hidden:
                yield from map(spoiler, _code(re.sub(r"\|(?=\|)", f"|{BREAK}", code)))
            else:
                yield from list(_code(code)) or [BREAK]
        elif piece.hidden and not piece.text:
            yield BREAK
        else:
            done = 0
            for marks in MARKS.finditer(piece.text):
                yield from _text(piece.text[done : marks.start()], piece.hidden)
                yield from re.split(r"(?<=,)(?= )", fill_marks(marks[0], citation) or " ")
                done = marks.end()
            yield from _text(piece.text[done:], piece.hidden)


def _without_broken_bold(pieces: list[prose.Piece]) -> Iterator[prose.Piece]:
    """Drop the asterisks of bold text that holds other markup. They would show, escaped.

    In the outline, a backtick stands for a piece of code, NUL ends any other piece, and SOH
    is where asterisks were.
    """
    outline = "".join("`" if each.code else each.text + "\0" for each in pieces)
    outline = _BOLD.sub(lambda b: b[0] if _PLAIN.fullmatch(b[1]) else f"\1{b[1]}\1", outline)
    done = 0
    for each in pieces:
        if each.code:
            yield each
            done += 1
            continue
        end = outline.index("\0", done)
        for number, text in enumerate(outline[done:end].split("\1")):
            if number:
                yield prose.Piece(BREAK, code=False, hidden=False)
            yield prose.Piece(text, code=False, hidden=each.hidden)
        done = end + 1


def _text(text: str, hidden: bool) -> Iterator[str]:
    if not hidden:
        yield from _escaped(text)
        return
    run = ""
    for token in _escaped(text):
        # A spoiler in a list item or a quotation cannot reach past its line.
        if token == "\n" or len(run) + len(token) > _SPOILER_CHARS:
            yield spoiler(run)
            run = ""
        if token == "\n":
            yield token
        else:
            run += token
    yield spoiler(run)


def _escaped(text: str) -> Iterator[str]:
    text = _BULLET.sub(r"\1-", disarm(text))
    done = 0
    for start, end in [*url_spans(text), (len(text), len(text))]:
        url, before = text[start:end], text[done:start]
        web = url.lower().startswith(("http://", "https://"))
        quiet = web and len(url) <= _BLOCK_CHARS
        bracketed = quiet and before.endswith("<") and text.startswith(">", end)
        yield from _signs_escaped(before[:-1] if bracketed else before)
        if quiet:
            yield f"<{url}>"  # the brackets stop a preview
        else:
            yield from _signs_escaped(url.replace("://", f":{BREAK}//") if web else url)
        done = end + 1 if bracketed else end


def _signs_escaped(text: str) -> Iterator[str]:
    for token in _TOKEN.finditer(text):
        yield token["kept"] or _SIGN.sub(r"\\\g<0>", token[0])


def _code(code: str) -> Iterator[str]:
    """The code, in as many parts as it takes for each to fit a message."""
    language, body = prose.fenced(code) if code.startswith(prose.FENCE) else ("", code.strip("`"))
    if not code.startswith(prose.FENCE) and body and len(code) <= _INLINE_CHARS:
        yield code
        return
    # Discord reads an empty block as the start of a longer one.
    while body.strip():
        end = len(body) if len(body) <= _BLOCK_CHARS else body.rfind("\n", 1, _BLOCK_CHARS)
        end = _BLOCK_CHARS if end < 0 else end
        lines, body = body[:end], body[end:].removeprefix("\n")
        if lines.strip():
            yield f"{prose.FENCE}{language}\n{lines}\n{prose.FENCE}"

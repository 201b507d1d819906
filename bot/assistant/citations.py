"""From a model's text to lines whose every citation and URL has been checked."""

import re
from collections.abc import Iterable, Iterator, Sequence

from bot.assistant.covering import cover_lines
from bot.assistant.lines import Line, fill_marks, mark, plain, source_ids
from bot.assistant.prose import CODE, FENCE
from bot.assistant.urls import keep_urls, urls_in
from tools.sources import Sources

MAX_CHARS = 16_000  # of a model's text; what a member will read is a small part of this

_HANDLE = re.compile(r"m[0-9]{1,6}", re.IGNORECASE)
# One reference, as in m1, #m1, ^m1, m1:3, m1 14:03 or m1†L1-L2; and a list, as in "see m1, m2".
_SUFFIX = re.compile(r"†[^\s,;†\[\]【】()]{0,40}")
_REFERENCE = rf"(?>[#^]?{_HANDLE.pattern}(?:(?: [0-9]+)?:[0-9]+)?(?:{_SUFFIX.pattern})?)"
_LABEL = r"(?:(?:[Ss]ources?|[Cc]it(?:e|ation)|[Rr]efs?|[Mm]essages?|[Ss]ee)(?:: ?| ))?"
_HANDLES = rf" ?{_LABEL}{_REFERENCE}(?:(?: ?[,;，、；&–-] ?| | and ){_REFERENCE}){{0,50}} ?"
# Round brackets count only around a real handle in lower case, since "(M1)" may be a processor.
_FORMS = (
    rf"\\?[\[【［〔]{{1,2}}(?i:{_HANDLES})\\?[\]】］〕]{{1,2}}",
    rf"[(（]{_HANDLES}[)）]",
    rf"<(?:cite|sup)>\[?{_HANDLES}\]?</(?:cite|sup)>",
    rf"\ue200cite(?:\ue202{_HANDLE.pattern}){{1,50}}\ue201",  # the marks of OpenAI's own products
)
_CITATION = re.compile(f" ?(?:{'|'.join(_FORMS)})")
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def cite(text: str, sources: Sources) -> tuple[Line, ...]:
    """Turn handles into marks, and remove whatever the sources do not bear out.

    A line that cites only invented handles is dropped. A URL stays only if it stands in a cited
    message, and then its line cites that message. The words of a spoiler are covered.
    """
    return checked(marked(text, sources), sources)


def marked(text: str, sources: Sources) -> list[Line]:
    """The first half of `cite`: lines with marks for handles, not yet fit to show."""
    text = plain(_UNSEEN.sub("", text[:MAX_CHARS])).strip()
    return [line for block in _blocks(text) if (line := _marked(block, sources))]


def checked(lines: Sequence[Line], sources: Sources) -> tuple[Line, ...]:
    """The second half. A line must not be reworded after it: that could turn code into a link."""
    cited = set(source_ids(lines))
    origins: dict[str, list[int]] = {}
    for message in sources:
        if message.id in cited:
            for url in urls_in(message.text):
                origins.setdefault(url, []).append(message.id)
    return tuple(_with_known_urls(line, origins) for line in cover_lines(lines, sources))


def with_handles(lines: Iterable[Line], sources: Sources) -> str:
    """Write lines for a model again, citing by this request's handles."""

    def citation(ids: tuple[int, ...]) -> str:
        handles = "".join(f"[{handle}]" for handle in map(sources.handle_of, ids) if handle)
        return handles and f" {handles}"

    return "\n".join(fill_marks(line.text, citation, linked_only=False) for line in lines)


def _blocks(text: str) -> Iterator[str]:
    """Split at line ends, keeping a code block with the line before it and a citation after it."""
    block: list[str] = []
    fenced = False
    for line in text.split("\n"):
        start = line.strip()
        attached = fenced or not start or start.startswith(FENCE) or _is_citation(start)
        if block and not attached:
            yield "\n".join(block)
            block = []
        block.append(line)
        fenced ^= line.count(FENCE) % 2 == 1
    if text:
        yield "\n".join([*block, FENCE] if fenced else block)


def _is_citation(line: str) -> bool:
    return not _CITATION.sub("", line).strip(" .,")


def _marked(block: str, sources: Sources) -> Line | None:
    invented = False

    def marks(citation: re.Match[str]) -> str:
        nonlocal invented
        found = [sources.get(handle) for handle in _HANDLE.findall(_SUFFIX.sub("", citation[0]))]
        if any(found):
            return "".join(mark(message.id) for message in found if message)
        if citation[0].endswith((")", "）")):
            return citation[0]
        invented = True
        return ""

    pieces = CODE.split(block)
    pieces[::2] = [_CITATION.sub(marks, prose) for prose in pieces[::2]]
    line = Line("".join(pieces).replace("⟧,⟦", "⟧⟦"))
    return None if invented and not line.source_ids else line


def _with_known_urls(line: Line, origins: dict[str, list[int]]) -> Line:
    text, kept = keep_urls(line.text, origins)
    uncited = [origins[url][0] for url in kept if not set(origins[url]) & set(line.source_ids)]
    return Line(text).with_marks("".join(map(mark, dict.fromkeys(uncited))))

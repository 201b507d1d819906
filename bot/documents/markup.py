"""Divide Markdown and HTML by heading. Markdown is read as the HTML that it stands for."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import regex
from bs4 import BeautifulSoup
from bs4.element import NavigableString, PageElement, Tag
from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.documents.parts import HEADING_CHARS, Outline, Part

# HTML stays on, so that its tags and comments are dropped instead of being read as text.
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n"
    r"((?:[ \t]*(?:#.*)?\n)*+[\w\"'-]++ *[:=](?s:.*?))"  # a key comes first, or it is only a rule
    r"\n(?:\1|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
_TITLE = re.compile(r"^title *[:=](.*)", re.MULTILINE | re.IGNORECASE)
_OWN_ANCHOR = re.compile(r"\{:? ?#([^\s{}]{1,200}) ?\}$")
_NOT_IN_SLUG = regex.compile(r"[^\p{L}\p{M}\p{N}\p{Pc} -]")
_TAG_NAME = re.compile(r"</?([\w-]+)")

_LEVELS = {f"h{level}": level for level in range(1, 7)}
_UNSEEN = {
    *("title", "script", "style", "noscript", "template", "svg", "iframe", "object", "canvas"),
    *("nav", "select", "textarea", "dialog"),
}
_PAGE_FRAME = {"header", "footer", "aside"}  # unless they belong to the content
_UNSEEN_ROLES = {"navigation", "banner", "contentinfo", "search"}
_PARAGRAPHS = {"p", "pre", "blockquote", "table", "ul", "ol", "dl", "hr", "details", *_LEVELS}
_LINES = {
    *("div", "li", "tr", "dt", "dd", "br", "section", "article", "summary", "caption"),
    *("figcaption", "address", "main", *_PAGE_FRAME),
}
# What Markdown's authors write as HTML. Any other <word> in a line is a placeholder, and is text.
_INLINE_TAGS = {
    *("a", "abbr", "b", "code", "del", "em", "i", "img", "ins", "kbd", "mark", "s", "samp"),
    *("small", "span", "strong", "sub", "sup", "u", "var", "td", "th", *_PARAGRAPHS, *_LINES),
}


def markdown_parts(text: str) -> list[Part]:
    title = ""
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        if titled := _TITLE.search(front[2]):
            title = titled[1].strip(" \t\"'>|")
    tokens = _MARKDOWN.parse(text)
    _keep_placeholders(tokens)
    _add_anchors(tokens)
    return _parts(_parsed(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})), title)


def html_parts(text: str) -> list[Part]:
    page = _parsed(text)
    content = page.find("main") or page.find(role="main") or page
    title = page.title.get_text() if page.title and not content.find("h1") else ""
    return _parts(content, title)


def _parsed(html: str) -> BeautifulSoup:
    with warnings.catch_warnings(action="ignore"):  # that it looks like XML, or like a file name
        return BeautifulSoup(html, "html.parser")


def _keep_placeholders(tokens: list[Token]) -> None:
    for token in tokens:
        for child in token.children or ():
            tag = child.type == "html_inline" and _TAG_NAME.match(child.content)
            closed = tag and tag[1].lower() in _UNSEEN and f"</{tag[1]}>" in token.content
            if tag and tag[1].lower() not in _INLINE_TAGS and not closed:
                child.type = "text"


def _add_anchors(tokens: list[Token]) -> None:
    """Give each heading the anchor that GitHub does, unless it names its own: `{#name}`."""
    used: Counter[str] = Counter()
    for opening, inline in pairwise(tokens):
        if opening.type != "heading_open" or not inline.children:
            continue
        last = inline.children[-1]
        if last.type == "text" and (own := _OWN_ANCHOR.search(last.content)):
            last.content = last.content[: own.start()]
            opening.attrSet("id", own[1])
            continue
        words = (each.content for each in inline.children if each.type in ("text", "code_inline"))
        slug = _NOT_IN_SLUG.sub("", "".join(words).lower()).replace(" ", "-")
        opening.attrSet("id", f"{slug}-{used[slug]}" if used[slug] else slug)
        used[slug] += 1


@dataclass
class _Text:
    """Text as a browser lays it out: white space collapses, and blocks stand apart."""

    pieces: list[str] = field(default_factory=list)
    gap: str = ""  # what stands before the next words, if any come

    def part(self, gap: str) -> None:
        self.gap = max(self.gap, gap, key=lambda each: (each.count("\n"), len(each)))

    def put(self, text: str) -> None:
        self.pieces += [self.gap, text]
        self.gap = ""

    def write(self, text: str) -> None:
        if text[:1].isspace():
            self.part(" ")
        if words := " ".join(text.split()):
            self.put(words)
            self.gap = " " if text[-1].isspace() else ""

    def take(self) -> str:
        text, self.pieces = "".join(self.pieces), []
        return text.strip()


def _parts(content: Tag, title: str) -> list[Part]:
    outline, text, anchor, marker = Outline(title), _Text(), "", ""
    parts: list[Part] = []
    for node, entering in _walk(content):
        if isinstance(node, Tag) and node.name in _LEVELS and (heading := _heading(node)):
            parts.append(Part(outline.headings, anchor, text.take()))
            outline.enter(_LEVELS[node.name], heading)
            anchor = _anchor(node)
            if len(heading) > HEADING_CHARS:  # a paragraph, with a rule just under it
                text.write(heading)
        elif isinstance(node, Tag) and not _is_whole(node):
            text.part(_gap(node, entering))
            if node.name == "li":
                marker = _marker(node) if entering else ""
            elif node.name == "a" and not entering:
                text.write(_address(node))
        elif words := _words(node):
            if marker and words.strip():
                text.part("\n")
                text.gap, marker = f"{text.gap}{marker} ", ""
            if isinstance(node, Tag) and node.name == "pre":
                text.part("\n\n")
                text.put(words)
                text.part("\n\n")
            else:
                text.write(words)
    parts.append(Part(outline.headings, anchor, text.take()))
    # A heading with nothing under it, not even another heading, is all that its part says.
    following = [*(part.headings for part in parts[1:]), ()]
    return [
        part
        if part.text or not part.headings or after[: len(part.headings)] == part.headings
        else replace(part, text=part.headings[-1])
        for part, after in zip(parts, following, strict=True)
    ]


def _walk(content: Tag) -> Iterator[tuple[PageElement, bool]]:
    """What a reader sees, in order, and whether each tag is entered or left. It needs no stack
    frame for each level, since unclosed tags nest without limit.
    """
    pending: list[tuple[PageElement, bool, bool]] = [(content, True, False)]
    while pending:
        node, entering, in_content = pending.pop()
        if not isinstance(node, Tag):
            if type(node) is NavigableString:  # not a comment or a declaration
                yield node, True
        elif not entering or not _is_unseen(node, in_content):
            yield node, entering
            if entering and not _is_whole(node):
                in_content |= node.name in ("main", "article", "section")
                in_content |= node.get("role") == "main"
                pending.append((node, False, in_content))
                pending += ((child, True, in_content) for child in reversed(node.contents))


def _is_whole(tag: Tag) -> bool:
    """Whether its text is taken in one piece."""
    return tag.name in ("pre", "code") or tag.name in _LEVELS


def _is_unseen(tag: Tag, in_content: bool) -> bool:
    if tag.name in _PAGE_FRAME and not in_content:
        return not tag.find("h1")
    hidden = "display:none" in str(tag.get("style", "")).replace(" ", "") or tag.has_attr("hidden")
    return hidden or tag.name in _UNSEEN or tag.get("role") in _UNSEEN_ROLES


def _words(node: PageElement) -> str:
    if not isinstance(node, Tag):
        return str(node)
    code = _text_in(node).strip("\n")
    if not code.strip() or node.name in _LEVELS:
        return ""
    return f"```\n{code}\n```" if node.name == "pre" else f"`{code}`"


def _text_in(tag: Tag) -> str:
    """As it is written, and with the line breaks that tags make."""
    pieces = []
    for each in tag.descendants:
        if type(each) is NavigableString:
            pieces.append(str(each))
        elif isinstance(each, Tag) and each.name == "br":
            pieces.append("\n")
    return "".join(pieces)


def _gap(tag: Tag, entering: bool) -> str:
    if tag.name in ("td", "th"):
        return " | " if entering else ""
    return "\n\n" if tag.name in _PARAGRAPHS else "\n" if tag.name in _LINES else ""


def _marker(item: Tag) -> str:
    """A list item's dash or number. A numbered list counts in its own `start`."""
    if item.parent is None or item.parent.name != "ol":
        return "-"
    start = str(item.parent.get("start", ""))
    number = int(start) if re.fullmatch(r"[0-9]{1,9}", start) else 1
    item.parent["start"] = str(number + 1)
    return f"{number}."


def _address(link: Tag) -> str:
    """A link to the web, to follow its words. A badge or a bare address needs none."""
    address = str(link.get("href", ""))
    shown = [each for each in link.contents if not (isinstance(each, Tag) and each.name == "img")]
    bare = all(isinstance(each, str) and each == address for each in shown)
    wanted = address.startswith(("https://", "http://")) and not bare
    return f" ({address})" if wanted else ""


def _heading(tag: Tag) -> str:
    """Less the sign, such as ¶, that links a heading to itself."""
    for link in tag.find_all("a", href=re.compile("^#")):
        if not any(each.isalnum() for each in link.get_text()):
            link.clear()
    return _text_in(tag).strip()


def _anchor(heading: Tag) -> str:
    """The heading's own, or that of a tag in it, of one just before it, or of its section."""
    near = [heading, *heading.find_all(True)]
    before = heading.find_previous_sibling(True)
    if heading.parent and (before is None or not before.get_text().strip()):
        if before and before.name == "a":
            near.append(before)
        near.append(heading.parent)
    names = (tag.get("id") or (tag.name == "a" and tag.get("name")) for tag in near)
    return str(next(filter(None, names), ""))

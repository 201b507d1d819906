"""Divide a PDF by page, and at the headings that its bookmarks name."""

import re
from collections import defaultdict
from contextlib import closing

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from bot.documents.parts import Outline, Part, UnreadableError, check_length

MAX_PAGES = 2000

_BROKEN_WORD = str.maketrans("", "", "\x02\ufffe")  # PDFium's marks for a hyphen at a line's end


def pdf_parts(data: bytes) -> list[Part]:
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            if len(document) > MAX_PAGES:
                raise UnreadableError(f"has more than {MAX_PAGES:,} pages; split it")
            pages = _pages(document)
            bookmarks = _bookmarks(document)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise UnreadableError("is encrypted; save a copy without the password") from error
        raise UnreadableError("is damaged, or is not a PDF") from error
    if not any(map(str.strip, pages)):
        raise UnreadableError("has no text; if it is a scan, run it through text recognition")

    outline, parts = Outline(), []
    for index, text in enumerate(pages):
        anchor, rest = f"page={index + 1}", text
        for level, heading in bookmarks[index]:
            # A heading that is worded otherwise on the page is taken to stand at its top.
            words = r"\s+".join(map(re.escape, heading.split()))
            if found := re.search(rf"^(?:[\d.]+ )?{words} *$", rest, re.MULTILINE | re.IGNORECASE):
                parts.append(Part(outline.headings, anchor, rest[: found.start()].strip()))
                rest = rest[found.end() :]
            outline.enter(level, heading)
        parts.append(Part(outline.headings, anchor, rest.strip()))
    return parts


def _pages(document: pypdfium2.PdfDocument) -> list[str]:
    pages = []
    for page in document:
        with closing(page):
            text = page.get_textpage().get_text_range()
        pages.append("\n".join(text.translate(_BROKEN_WORD).splitlines()))
        check_length(pages)
    return pages


def _bookmarks(document: pypdfium2.PdfDocument) -> dict[int, list[tuple[int, str]]]:
    """Each bookmark's level and words, by the index of its page."""
    found = defaultdict(list)
    for bookmark in document.get_toc():
        place, heading = bookmark.get_dest(), bookmark.get_title()
        if place and heading.strip():
            found[place.get_index()].append((bookmark.level, heading))
    return found

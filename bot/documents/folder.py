"""Find a folder's documents, and read each into sections."""

import os
import re
import stat
from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from bs4 import UnicodeDammit

from bot.documents.markup import html_parts, markdown_parts
from bot.documents.parts import Part, UnreadableError, check_length
from bot.documents.pdf import pdf_parts
from bot.errors import UserError
from searchlib import Section
from searchlib.embeddings.inputs import chunks
from searchlib.records import HEADING_BREAK
from searchlib.store.documents import Sections
from searchlib.text.escapes import without_colours
from searchlib.text.passages import has_words

MAX_FILES = 20_000
MAX_TEXT_MB = 5
MAX_PDF_MB = 50
SECTION_CHARS = 1200  # the text under a heading is cut into pieces that a model can be given whole

MARKDOWN_ENDINGS = (".md", ".markdown", ".mdx")
_DIVIDERS: dict[str, Callable[[str], list[Part]]] = {
    **dict.fromkeys(MARKDOWN_ENDINGS, markdown_parts),
    **dict.fromkeys((".html", ".htm", ".xhtml"), html_parts),
    **dict.fromkeys((".txt", ".text"), lambda text: [Part((), "", text.strip())]),
}
ENDINGS = (*_DIVIDERS, ".pdf")
_NOT_DOCUMENTS = (".", "~$", "node_modules", "__MACOSX")  # how such names begin
_BINARY = re.compile(r"[\x01-\x07\x0e-\x19]")  # the controls that no editor or terminal leaves
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\ud800-\udfff]")


@dataclass
class Survey:
    """A folder's contents, each by its path within the folder."""

    files: dict[str, Path] = field(default_factory=dict)
    closed: dict[str, str] = field(default_factory=dict)  # folders that cannot be read, and why
    other_kinds: Counter[str] = field(default_factory=Counter)  # by ending
    apart: list[str] = field(default_factory=list)  # folders that were added by themselves


def survey(root: Path, added: Container[str] = ()) -> Survey:
    """A subfolder that is among the `added` paths has readers of its own, and is left out."""
    found = Survey()

    def note_closed(error: OSError) -> None:
        found.closed[name_of(Path(error.filename).relative_to(root))] = _cannot_read(error)

    for place, folders, files in os.walk(root, onerror=note_closed):
        folders[:] = sorted(each for each in folders if not each.startswith(_NOT_DOCUMENTS))
        for path in [Path(place, each) for each in folders]:
            if name_of(path) in added:
                folders.remove(path.name)
                found.apart.append(name_of(path.relative_to(root)))
            elif path.is_symlink() and not _is_within(path, root):
                found.closed[name_of(path.relative_to(root))] = "is a link out of the folder"
        for path in (Path(place, each) for each in sorted(files)):
            if path.name.startswith(_NOT_DOCUMENTS):
                continue
            if path.suffix.lower() in ENDINGS:
                found.files[name_of(path.relative_to(root))] = path
            else:
                found.other_kinds[path.suffix.lower()] += 1
        if len(found.files) > MAX_FILES:
            raise UserError(
                f"{root} holds more than {MAX_FILES:,} documents. Add its folders one by one."
            )
    return found


def name_of(path: PurePath) -> str:
    """A path as text that can be stored. Bytes that are not UTF-8 are written as escapes."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


def read_sections(root: Path, name: str, path: Path) -> Sections:
    """A file's sections, which have no URL yet. Raises UnreadableError if it has none."""
    ending = path.suffix.lower()
    if ending == ".pdf":
        parts = pdf_parts(_read(root, path, MAX_PDF_MB))
    else:
        parts = _DIVIDERS[ending](_decoded(_read(root, path, MAX_TEXT_MB)))
    check_length(part.text for part in parts)
    sections = []
    for part in parts:
        heading = _printable(HEADING_BREAK.join(part.headings))
        section = Section(name, heading, _printable(part.anchor))
        pieces = chunks(_printable(part.text), SECTION_CHARS)
        sections += [(section, piece) for _, piece in pieces if has_words(piece)]
    if not sections:
        raise UnreadableError("has no text")
    return sections


def _read(root: Path, path: Path, most_mb: int) -> bytes:
    try:
        details = path.stat()
        # A folder is often someone else's repository, where a link could name any private file.
        if path.is_symlink() and not _is_within(path, root):
            raise UnreadableError("is a link out of the folder")
        if not stat.S_ISREG(details.st_mode):
            raise UnreadableError("is not an ordinary file")
        if details.st_size > most_mb * 1_000_000:
            raise UnreadableError(f"is larger than {most_mb} MB; split it")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(_cannot_read(error)) from error


def _is_within(link: Path, root: Path) -> bool:
    """Whether a link leads to something that the survey would take anyway."""
    target, top = Path(os.path.realpath(link)), root.resolve()
    return target.is_relative_to(top) and not any(
        each.startswith(_NOT_DOCUMENTS) for each in target.relative_to(top).parts
    )


def _decoded(data: bytes) -> str:
    """By its byte order mark, or as UTF-8 if it can be that, or as it declares, or by a guess."""
    reading = UnicodeDammit(data, user_encodings=["utf-8"], is_html=True)
    text = reading.unicode_markup or ""
    binary = len(_BINARY.findall(text)) > len(text) // 50
    if binary or (text and reading.contains_replacement_characters):
        raise UnreadableError("is not text, or is in an unknown encoding; save it as UTF-8")
    return _printable(text)


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub("", re.sub(r"\r\n?|\f", "\n", without_colours(text)))


def _cannot_read(error: OSError) -> str:
    return f"cannot be read ({error.strerror})"

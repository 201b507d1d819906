"""One file to import, and telling a file of another kind what it is."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from bot.errors import UserError

SNIFFED_BYTES = 4096
EXPORT_AGAIN = "Export the channel with DiscordChatExporter and `-f Json`."
UNPACK = "Unpack it and import the folder."

_LACKS_IDS = f"which has no message ids to link to. {EXPORT_AGAIN}"
_OTHER_EXPORTS = {
    r'"?AuthorID"?[,;\t]': f"is DiscordChatExporter's CSV, {_LACKS_IDS}",
    r"={20,}\s+Guild: ": f"is DiscordChatExporter's plain text, {_LACKS_IDS}",
    r"(?i)<!doctype html|<html": f"is an HTML page, which cannot be imported. {EXPORT_AGAIN}",
    r'ID,Timestamp,Contents|\[\s*\{\s*"ID":|\{\s*"\d{15,20}":|\{\s*"id":\s*"\d+",\s*"type":': (
        "is from Discord's personal data package, which holds one person's messages only. "
        + EXPORT_AGAIN
    ),
}
_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"BZh")


class ExportError(UserError):
    """One file or folder that could not be imported whole."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path} {problem}")


@dataclass(frozen=True, slots=True)
class ExportFile:
    """A file on disk, or in a zip."""

    path: Path  # only to name it; a file in a zip is `exports.zip/general.json`
    size: int  # in bytes, unpacked
    open: Callable[[], IO[bytes]]

    def beginning(self) -> bytes:
        with self.open() as stream:
            return stream.read(SNIFFED_BYTES)


@contextmanager
def reporting(path: Path, on_problem: Callable[[str], None]) -> Iterator[None]:
    """Turn one file's failure into one line, so that it stops no other."""
    try:
        yield
    except ExportError as error:
        on_problem(str(error))
    except OSError as error:
        cause = f"could not be read ({error.strerror}). Check the path and its permissions."
        on_problem(f"{error.filename or path} {cause}")


def opening_text(head: bytes) -> str:
    return head.decode(json.detect_encoding(head), errors="replace").lstrip()


def opens_like_an_export(head: bytes) -> bool:
    """Whether it starts with one of an export's keys. Tools such as jq may reorder them."""
    keys = "guild|channel|dateRange|exportedAt|messages|messageCount"
    return re.match(rf'\{{\s*"({keys})"\s*:', opening_text(head)) is not None


def is_archive(head: bytes) -> bool:
    return head.startswith(_ARCHIVES)


def other_export(head: bytes) -> str | None:
    """What to say of a chat export in a format that cannot be imported."""
    text = opening_text(head)
    return next((what for start, what in _OTHER_EXPORTS.items() if re.match(start, text)), None)


def not_an_export(file: ExportFile) -> ExportError:
    head = file.beginning()
    if is_archive(head):
        what = "a zip inside a zip" if head.startswith(b"PK") else "an archive other than a zip"
        return ExportError(file.path, f"is {what}. {UNPACK}")
    if not opening_text(head):
        return ExportError(file.path, f"is empty. {EXPORT_AGAIN}")
    fallback = f"is not a DiscordChatExporter JSON export. {EXPORT_AGAIN}"
    return ExportError(file.path, other_export(head) or fallback)

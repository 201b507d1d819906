"""Finding exports, and telling a file of another kind what it is."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from bot.errors import UserError

SNIFFED_BYTES = 4096
EXPORT_AGAIN = "Export the channel with DiscordChatExporter and `-f Json`."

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


def find_exports(path: Path) -> list[Path]:
    """A file as it is, or everything under a folder that was probably meant to be imported."""
    if not path.exists():
        raise ExportError(path, "does not exist. Check the path, and quote it if it has spaces.")
    if not path.is_dir():
        return [path]
    if found := sorted(_walk(path)):
        return found
    raise ExportError(path, f"holds no .json file. {EXPORT_AGAIN}")


def beginning(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(SNIFFED_BYTES)


def opening_text(head: bytes) -> str:
    return head.decode(json.detect_encoding(head), errors="replace").lstrip()


def not_an_export(path: Path) -> ExportError:
    head = beginning(path)
    if head.startswith(_ARCHIVES):
        return ExportError(path, "is an archive. Unpack it and import the folder.")
    if not opening_text(head):
        return ExportError(path, f"is empty. {EXPORT_AGAIN}")
    fallback = f"is not a DiscordChatExporter JSON export. {EXPORT_AGAIN}"
    return ExportError(path, _other_export(head) or fallback)


def _other_export(head: bytes) -> str | None:
    text = opening_text(head)
    return next((what for start, what in _OTHER_EXPORTS.items() if re.match(start, text)), None)


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        # With --media, members' own uploads are saved beside each export, and some are JSON.
        folders[:] = [name for name in folders if not name.endswith("_Files") and name[0] != "."]
        for path in (Path(parent, name) for name in names if name[0] != "."):
            suffix = path.suffix.lower()
            if suffix == ".json" or (
                suffix in (".csv", ".html", ".txt")
                and os.access(path, os.R_OK)
                and path.is_file()
                and _other_export(beginning(path))
            ):
                yield path

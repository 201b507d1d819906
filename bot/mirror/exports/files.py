"""Finding exports in folders and zip files, and saying what every other file there is."""

import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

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

MAX_ZIP_RATIO = 200  # Real exports shrink some 10 to 30 times, and a zip bomb 1,000 or more.
SMALL_ZIP_BYTES = 16 * 2**20  # unpacked; too little to do harm, at any ratio

_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
# What zipfile raises for a damaged header, name, offset or stream.
_ZIP_FAULTS = (BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)
_ARCHIVE_SUFFIXES = (".zip", ".7z", ".rar", ".gz", ".tgz", ".xz", ".bz2")
_OTHER_EXPORT_SUFFIXES = (".csv", ".html", ".txt")
_SUFFIXES = (".json", *_ARCHIVE_SUFFIXES, *_OTHER_EXPORT_SUFFIXES)
# With --media, members' own uploads are saved beside each export, and some are JSON or zips.
_MEDIA_FOLDER = re.compile(r"\.(json|csv|html|txt)_Files$", re.IGNORECASE)

_NOT_AN_EXPORT = "that are not exports"
_MEDIA = "that hold the exporter's media"
_REPEATED = "that were already read, or link back to a folder above"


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


class Finder:
    """Finds each file once, and passes each problem to `on_problem` as one line."""

    def __init__(self, on_problem: Callable[[str], None]) -> None:
        self._on_problem = on_problem
        self._reached: set[str] = set()
        self._passed: Counter[str] = Counter()
        self._examples: dict[str, Path] = {}
        # A zip's files are read in a row. Opening it for each would take quadratic time,
        # and keeping every zip open would run out of file descriptors.
        self._open_zip: Callable[[Path], ZipFile] = lru_cache(maxsize=1)(ZipFile)

    def find(self, path: Path) -> list[ExportFile]:
        """A file as it is, or all in a folder or a zip that was probably meant to be imported."""
        with reporting(path, self._on_problem):
            if not path.exists():
                raise ExportError(
                    path, "does not exist. Check the path, and quote it if it has spaces."
                )
            if not self._first_visit(path):
                return []
            repeats = self._passed[_REPEATED]
            found = list(self._walk(path)) if path.is_dir() else self._unzipped(_on_disk(path))
            if not found and self._passed[_REPEATED] == repeats:
                raise ExportError(path, f"holds no export that can be read. {EXPORT_AGAIN}")
            return found
        return []

    def passed_over(self) -> list[str]:
        """A line for each reason why something was not read, where that is no problem."""
        return [
            f"Passed over files or folders {why}: {number:,}, such as {self._examples[why]}"
            for why, number in self._passed.items()
        ]

    def _walk(self, root: Path) -> Iterator[ExportFile]:
        waiting = [root]
        while waiting:
            path = waiting.pop()
            with reporting(path, self._on_problem):
                if not path.exists():
                    raise ExportError(path, "is a link that leads nowhere. Mend it or remove it.")
                if not path.is_dir():
                    yield from self._file_in_folder(path, path.relative_to(root))
                elif path == root or self._should_enter(path):
                    waiting += sorted(path.iterdir(), reverse=True)

    def _should_enter(self, folder: Path) -> bool:
        if _MEDIA_FOLDER.search(folder.name):
            self._pass_over(folder, _MEDIA)
            return False
        # A link to `..` or `/` would draw in everything that lies beside the folder as well.
        if folder.parent.resolve().is_relative_to(folder.resolve()):
            self._pass_over(folder, _REPEATED)
            return False
        return self._first_visit(folder)

    def _file_in_folder(self, path: Path, place: PurePath) -> list[ExportFile]:
        suffix = path.suffix.lower()
        if suffix not in _SUFFIXES or (
            suffix in _OTHER_EXPORT_SUFFIXES and not (path.is_file() and os.access(path, os.R_OK))
        ):
            self._pass_over(path, _NOT_AN_EXPORT)
            return []
        file = _on_disk(path)
        if self._is_wanted(file, place) and self._first_visit(path):
            return self._unzipped(file)
        return []

    def _is_wanted(self, file: ExportFile, place: PurePath) -> bool:
        """Whether a file that nobody named should be imported, or else refused aloud."""
        suffix = place.suffix.lower()
        if suffix in _OTHER_EXPORT_SUFFIXES:
            wanted = other_export(file.beginning()) is not None
        elif any(part.startswith(".") for part in place.parts):
            # `.NET` is a server's name, but `.vscode/settings.json` and macOS's `._a.json` are not.
            head = file.beginning()
            wanted = opens_like_an_export(head) or is_archive(head)
        else:
            wanted = True
        if not wanted:
            self._pass_over(file.path, _NOT_AN_EXPORT)
        return wanted

    def _unzipped(self, file: ExportFile) -> list[ExportFile]:
        """The files in a zip, which is never unpacked to disk. Any other file is itself."""
        if not file.beginning().startswith(_ZIP_STARTS):
            return [file]
        path = file.path
        try:
            listed = self._open_zip(path).infolist()
            # A damaged length makes one entry swallow those after it, which zipfile lets pass.
            if any(b"PK\x01\x02" in entry.comment for entry in listed):
                raise BadZipFile
        except _ZIP_FAULTS as error:
            problem = "is a zip that is damaged or cut off. Copy it or make it again."
            raise ExportError(path, problem) from error
        entries = [entry for entry in listed if self._may_be_wanted(path, entry)]
        _check_zip(file, entries)
        found = []
        for entry in entries:
            opener = partial(self._open_entry, path, entry)
            member = ExportFile(_entry_path(path, entry), entry.file_size, opener)
            with reporting(member.path, self._on_problem):
                _check_intact(member)
                if self._is_wanted(member, _place(entry)):
                    found.append(member)
        return found

    def _may_be_wanted(self, path: Path, entry: ZipInfo) -> bool:
        place = _place(entry)
        if entry.filename.endswith("/"):
            return False
        if any(_MEDIA_FOLDER.search(folder) for folder in place.parts[:-1]):
            self._pass_over(_entry_path(path, entry), _MEDIA)
            return False
        if place.suffix.lower() not in _SUFFIXES:
            self._pass_over(_entry_path(path, entry), _NOT_AN_EXPORT)
            return False
        return True

    def _open_entry(self, path: Path, entry: ZipInfo) -> IO[bytes]:
        return self._open_zip(path).open(entry)

    def _first_visit(self, path: Path) -> bool:
        real = os.path.realpath(path)
        if real in self._reached:
            self._pass_over(path, _REPEATED)
            return False
        self._reached.add(real)
        return True

    def _pass_over(self, path: Path, why: str) -> None:
        self._passed[why] += 1
        self._examples.setdefault(why, path)


def _on_disk(path: Path) -> ExportFile:
    if not path.is_file():
        raise ExportError(path, "is not an ordinary file. Save the export as one and import that.")
    return ExportFile(path, path.stat().st_size, lambda: path.open("rb"))


def _place(entry: ZipInfo) -> PurePosixPath:
    """Where an entry lies in its zip. Some Windows programs write backslashes."""
    return PurePosixPath(entry.filename.replace("\\", "/").lstrip("/"))


def _entry_path(path: Path, entry: ZipInfo) -> Path:
    return path / _place(entry)


def _check_zip(file: ExportFile, entries: list[ZipInfo]) -> None:
    if any(entry.flag_bits & 1 for entry in entries):
        raise ExportError(file.path, f"is locked with a password. {UNPACK}")
    # Only with these two does zipfile bound its memory, and stop at the size that an entry claims.
    if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
        raise ExportError(file.path, f"is compressed by a method other than Deflate. {UNPACK}")
    unpacked = sum(entry.file_size for entry in entries)
    if unpacked > max(SMALL_ZIP_BYTES, MAX_ZIP_RATIO * file.size):
        raise ExportError(
            file.path,
            f"would unpack to {unpacked // 2**20:,} MB, over the limit of "
            f"{MAX_ZIP_RATIO} times its size. If you trust it, unpack it and import the folder.",
        )


def _check_intact(member: ExportFile) -> None:
    """Read to the checksum at the end first, or garbled words could be stored before it fails."""
    try:
        with member.open() as stream:
            while stream.read(2**20):
                pass
    except _ZIP_FAULTS as error:
        problem = "is damaged inside its zip. Copy the zip or make it again."
        raise ExportError(member.path, problem) from error

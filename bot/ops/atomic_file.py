"""Write a file so that no crash leaves a readable part of it lying about."""

import os
import secrets
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

_SUFFIX = ".backscroll-draft"
_FIRST_NAME_AT = 30  # where a ZIP archive names its first member


@contextmanager
def unnamed_file(folder: Path) -> Iterator[IO[bytes]]:
    """A file that the system itself removes however we end, even at a loss of power."""
    try:
        # Not `TemporaryFile`, whose O_EXCL would forbid giving the file a name later.
        file: IO[bytes] = os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600), "w+b")
    except (AttributeError, OSError):  # Only Linux has it, and not on every file system.
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    with file:
        yield file


def publish(file: IO[bytes], path: Path) -> None:
    """Put a finished `unnamed_file` at `path`, in place of what is there, durably."""
    draft = path.with_name(f".{secrets.token_hex(4)}{_SUFFIX}")
    _sync(file)
    _try_lock(file)
    try:
        try:
            # Given a folder's descriptor, Python calls linkat(), which follows the link.
            with _opened_folder(Path("/proc/self/fd")) as descriptors:
                os.link(str(file.fileno()), draft, src_dir_fd=descriptors)
        except OSError:
            _copy(file, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    with suppress(OSError), _opened_folder(path.parent) as folder:  # Not every system can.
        os.fsync(folder)


def remove_abandoned(folder: Path, first_member: str) -> None:
    """Remove the drafts that a crash has left, and no other file."""
    # Earlier versions named their drafts `.NAME.` and eight random characters.
    for path in {*folder.glob(f".*{_SUFFIX}"), *folder.glob(f".*.{'[a-z0-9_]' * 8}")}:
        with suppress(OSError):
            if path.is_file() and _is_abandoned(path, first_member):
                path.unlink()


def _is_abandoned(path: Path, first_member: str) -> bool:
    with path.open("r+b") as file:
        if path.name.endswith(_SUFFIX):
            return _try_lock(file)
        file.seek(_FIRST_NAME_AT)
        ours = file.read(len(first_member)) == first_member.encode()
        return ours and not zipfile.is_zipfile(file)


def _copy(file: IO[bytes], draft: Path) -> None:
    file.seek(0)
    with open(draft, "xb", opener=partial(os.open, mode=0o600)) as copy:
        _try_lock(copy)
        shutil.copyfileobj(file, copy)
        _sync(copy)


def _sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


def _try_lock(file: IO[bytes]) -> bool:
    """The lock marks a draft as in use. Windows needs none, as it removes no open file."""
    if sys.platform == "win32":
        return True
    from bot.storage.postgres.keeper import try_exclusive

    try:
        return try_exclusive(file)
    except OSError:  # The file system has no locks.
        return True


@contextmanager
def _opened_folder(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)

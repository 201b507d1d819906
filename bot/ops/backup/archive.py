"""The backup file: a ZIP archive of a manifest and each table in Postgres's binary COPY format."""

import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Literal

import psycopg
import structlog
from pydantic import BaseModel, ValidationError

from bot.errors import UserError
from bot.ops.backup.atomic_file import publish, remove_abandoned, unnamed_file
from bot.plurals import count
from searchlib.store.database import CONNECT_SECONDS, translated
from searchlib.store.migrate import MIGRATIONS, revisions

MANIFEST = "backscroll.json"
BLOCK_BYTES = 1 << 20
# The identity and position in `store`, past COPY's header, `single` and each field's length.
_STORE_ROW = struct.Struct(">30x16s4xq")

Progress = Callable[[int], None]

log = structlog.get_logger()


class Manifest(BaseModel, frozen=True):
    format: Literal[1] = 1
    revision: str
    messages: int


def tables(revision: str) -> list[str]:
    """The tables at a revision, each after those it refers to.

    They are read from the migrations, as the database may hold other programs' tables too.
    """
    return [
        name
        for path in sorted(MIGRATIONS.glob("versions/*.py"))
        if path.name.partition("_")[0] <= revision
        for name in re.findall(r"CREATE TABLE (\w+)", path.read_text(encoding="utf-8"))
    ]


def write_backup(
    database_url: str, path: Path, progress: Progress, warn: Callable[[str], None] = log.warning
) -> Manifest:
    """Write one moment's state. The file appears whole or not at all."""
    if path.is_dir() or not path.parent.is_dir():
        raise UserError(f"{path} cannot be written. Name a file in a folder that exists.")
    if path.exists() and not _is_replaceable(path):
        raise UserError(f"{path} exists and is not a backup. Choose another name.")
    remove_abandoned(path.parent, MANIFEST)
    with unnamed_file(path.parent) as file:
        manifest = dump(database_url, file, progress)
        if path.exists() and path.stat().st_size:
            _make_way(path, manifest, zipfile.ZipFile(file), warn)
        publish(file, path)
    return manifest


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with open_backup(path):
            return True
    except UserError:
        return path.stat().st_size == 0


def _make_way(
    path: Path, new: Manifest, archive: zipfile.ZipFile, warn: Callable[[str], None]
) -> None:
    """Only an earlier state of the same database is given up for a new backup."""
    with open_backup(path) as (old, old_archive):
        old_identity, old_position = _state(old_archive)
    identity, position = _state(archive)
    held = count(old.messages, "message")
    if not old.messages:
        return
    if identity == old_identity and position >= old_position:
        if new.messages < old.messages / 2:
            warn(f"The backup being replaced held {held}, and this one holds {new.messages:,}.")
        return
    if not new.messages:
        raise UserError(
            f"{path} holds {held} from another database, and this one is empty, so nothing was "
            "saved. Run this with the bot's own settings, or choose another name."
        )
    kept = path.with_stem(f"{path.stem}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}")
    path.rename(kept)
    warn(
        f"{path} held {held} from another database, or from before a restore. It is now {kept}. "
        "Delete it once you no longer need it."
    )


def _state(archive: zipfile.ZipFile) -> tuple[bytes, int]:
    with archive.open("store") as row:
        return _STORE_ROW.unpack(row.read(_STORE_ROW.size))


def dump(database_url: str, file: IO[bytes], progress: Progress) -> Manifest:
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        return _dump(database_url, archive, progress)


def _dump(database_url: str, archive: zipfile.ZipFile, progress: Progress) -> Manifest:
    with translated(), psycopg.connect(database_url, connect_timeout=CONNECT_SECONDS) as connection:
        [(revision,)] = connection.execute("SELECT version_num FROM alembic_version")
        connection.rollback()
        names = tables(revision)
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.execute("SET LOCAL statement_timeout = 0")
        # Before the snapshot is taken, since a restore's TRUNCATE would show through it.
        connection.execute(f"LOCK TABLE {', '.join(names)} IN ACCESS SHARE MODE")
        [(messages,)] = connection.execute("SELECT count(*) FROM messages")
        manifest = Manifest(revision=revision, messages=messages)
        archive.writestr(MANIFEST, manifest.model_dump_json())
        for name in names:
            # Vectors are most of the bytes, and do not compress.
            archive.compression = zipfile.ZIP_STORED if name == "vectors" else zipfile.ZIP_DEFLATED
            with (
                connection.cursor().copy(f"COPY {name} TO STDOUT (FORMAT binary)") as rows,
                archive.open(name, "w", force_zip64=True) as member,
            ):
                block = bytearray()
                for row in rows:
                    block += row
                    if len(block) >= BLOCK_BYTES:
                        progress(member.write(block))
                        block.clear()
                progress(member.write(block))
    return manifest


@contextmanager
def open_backup(path: Path) -> Iterator[tuple[Manifest, zipfile.ZipFile]]:
    """Open a backup. Damage that turns up while it is being read is reported in the same way."""
    if not path.is_file():
        raise UserError(f"{path} is not a file. Name one that `backscroll backup` wrote.")
    try:
        with zipfile.ZipFile(path) as archive:
            yield _manifest(archive), archive
    except (
        zipfile.BadZipFile,
        zlib.error,
        struct.error,
        EOFError,
        ValidationError,
        psycopg.DataError,
    ):
        raise UserError(
            f"{path} is damaged, cut off or not a backup. Nothing was changed; use a whole file "
            "from `backscroll backup`, or `backscroll import` for chat exports."
        ) from None


def _manifest(archive: zipfile.ZipFile) -> Manifest:
    members = set(archive.namelist())
    if MANIFEST not in members:
        raise zipfile.BadZipFile
    with archive.open(MANIFEST) as file:
        manifest = Manifest.model_validate_json(file.read(BLOCK_BYTES))
    if manifest.revision not in revisions():
        raise UserError("This backup was made by a newer Backscroll. Upgrade, then restore it.")
    if not members.issuperset(tables(manifest.revision)):
        raise zipfile.BadZipFile
    return manifest

"""Backups: one file that holds the whole database, and needs no Postgres tools."""

import struct
import tempfile
import zipfile
import zlib
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import structlog
from pydantic import ValidationError
from sqlalchemy import delete, select, update

from bot.assistant.feedback import cast_by
from bot.errors import UserError
from bot.ops.atomic_file import publish, remove_abandoned, unnamed_file
from bot.plurals import count
from bot.storage.schema import drafts, helpdesk_posts, history_cursors, schedules, turns, votes
from searchlib import Clock, Database
from searchlib.records import LONG_AGO, Progress
from searchlib.store import backup
from searchlib.store.backup import MANIFEST, Manifest
from searchlib.store.feed import Feed
from searchlib.store.migrate import revisions, tables
from searchlib.store.queries import Queries

log = structlog.get_logger()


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
        manifest = backup.dump(database_url, file, progress)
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
        old_identity, old_position = backup.identity_and_position(old_archive)
    identity, position = backup.identity_and_position(archive)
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
        manifest = Manifest.model_validate_json(file.read(backup.BLOCK_BYTES))
    if manifest.revision not in revisions():
        raise UserError("This backup was made by a newer Backscroll. Upgrade, then restore it.")
    if not members.issuperset(tables(manifest.revision)):
        raise zipfile.BadZipFile
    return manifest


async def restore_backup(
    database: Database,
    clock: Clock,
    path: Path,
    progress: Progress,
    *,
    overwrite: bool,
    excluded: Collection[int] = (),
) -> None:
    """Other processes see the old contents or the new. On any failure the old ones stay."""
    await backup.drop_abandoned_staging(database)
    async with _upgraded(database, path, progress) as archive, database.transaction() as connection:
        if not await backup.lock_tables(connection):
            raise UserError(
                "The database stayed busy. Wait for any backup or import, and try again."
            )
        if not overwrite and not await backup.is_empty(connection):
            raise UserError(
                "The database already holds data. Add --force to replace it; its opt-outs, "
                "exclusions and deletions will be kept."
            )
        queries = Queries(database, connection)
        sent = await queries.rows(select(schedules).where(schedules.c.covered_to.is_not(None)))
        opt_outs = await backup.restore(
            Feed(database, clock), connection, archive, progress, excluded
        )
        for server_id, member_id in opt_outs:
            await queries.execute(delete(turns).filter_by(server_id=server_id, asker_id=member_id))
            await queries.execute(delete(votes).where(cast_by(server_id, member_id)))
            await queries.execute(
                delete(schedules).filter_by(server_id=server_id, member_id=member_id)
            )
        for each in sent:  # No summary is sent twice.
            covered_to = schedules.c.covered_to
            if await queries.execute(
                update(schedules)
                .filter_by(id=each.id, server_id=each.server_id)
                .where(covered_to.is_(None) | (covered_to <= each.covered_to))
                .values(due_at=each.due_at, covered_to=each.covered_to)
            ):
                await queries.execute(delete(drafts).filter_by(schedule_id=each.id))
        # A post that was waiting may have had its reply since.
        await queries.execute(update(helpdesk_posts).values(due_at=None))
        # Only a rescan finds what was edited or deleted in Discord since the backup.
        await queries.execute(update(history_cursors).values(rescan_id=None, rescanned_at=LONG_AGO))
    await backup.analyze(database)


@asynccontextmanager
async def _upgraded(
    database: Database, path: Path, progress: Progress
) -> AsyncIterator[zipfile.ZipFile]:
    """Open the backup, or an upgraded copy of an older one."""
    with open_backup(path) as (manifest, archive):
        if manifest.revision == revisions()[-1]:
            yield archive
            return
        with tempfile.TemporaryFile() as newer:
            await backup.upgrade(database, archive, manifest.revision, newer, progress)
            with zipfile.ZipFile(newer) as upgraded:
                yield upgraded

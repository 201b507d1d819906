"""Replace the database's contents with a backup's, in one transaction."""

import asyncio
import tempfile
import zipfile
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.errors import DeadlockDetected, LockNotAvailable

from bot.errors import UserError
from bot.ops.backup.archive import BLOCK_BYTES, Progress, dump, open_backup, tables
from bot.ops.backup.erasures import Erasures
from searchlib import Clock, Database
from searchlib.store.database import Connection, column, fetch
from searchlib.store.feed import Feed, Write
from searchlib.store.migrate import migrate, revisions

_LOCK_ATTEMPTS = 120
_STAGING = "backscroll_restore"
_DROP_STAGING = f"DROP SCHEMA IF EXISTS {_STAGING} CASCADE"
_STAGING_LOCK = 0x7374616765  # held while the schema is in use
_SKIP_WHAT_WAS_SENT = """
WITH moved AS (
    UPDATE schedules s SET due_at = sent.due_at, covered_to = sent.covered_to FROM sent
    WHERE (s.id, s.server_id) = (sent.id, sent.server_id)
        AND sent.covered_to >= coalesce(s.covered_to, '-infinity')
    RETURNING s.id
)
DELETE FROM drafts WHERE schedule_id IN (TABLE moved)
"""
_NUMBERED_COLUMNS = """
SELECT attrelid::regclass::text, attname FROM pg_attribute
WHERE attrelid = ANY(%s::regclass[]) AND attidentity <> ''
"""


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
    newest = revisions()[-1]
    await drop_abandoned_staging(database)
    async with _upgraded(database, path, progress) as archive, database.transaction() as connection:
        await _lock(connection, tables(newest))
        if not overwrite and await column(connection, "SELECT 1 FROM channels LIMIT 1"):
            raise UserError(
                "The database already holds data. Add --force to replace it; its opt-outs, "
                "exclusions and deletions will be kept."
            )
        erasures = await Erasures.read(connection)
        erasures = replace(erasures, exclusions=[*erasures.exclusions, *excluded])
        [reached] = await column(connection, "SELECT position FROM store")
        await connection.execute("CREATE TEMPORARY TABLE sent ON COMMIT DROP AS TABLE schedules")
        await _load(connection, archive, newest, progress)
        await connection.execute(_SKIP_WHAT_WAS_SENT)
        # A new identity makes every index rebuild. Positions go on from the higher of the two.
        [(position, model)] = await fetch(
            connection,
            "UPDATE store SET identity = gen_random_uuid(), "
            "position = greatest(position, %s) + 1 RETURNING position, model",
            [reached],
        )
        await erasures.apply(Feed(database, clock), Write(connection, position, model))
        # Only a rescan finds what was edited or deleted in Discord since the backup.
        await connection.execute(
            "UPDATE history_cursors SET rescan_id = NULL, rescanned_at = 'epoch'"
        )
    await database.execute(f"ANALYZE {', '.join(tables(newest))}")


async def _lock(connection: Connection, names: list[str]) -> None:
    """Take every table from a running bot, giving way before Postgres would call it a deadlock."""
    for _ in range(_LOCK_ATTEMPTS):
        with suppress(LockNotAvailable, DeadlockDetected):
            async with connection.transaction():
                await connection.execute(
                    f"SET LOCAL lock_timeout = '500ms'; LOCK TABLE {', '.join(names)}; "
                    "SET LOCAL lock_timeout = 0"
                )
            return
    raise UserError("The database stayed busy. Wait for any backup or import, and try again.")


async def _load(
    connection: Connection, archive: zipfile.ZipFile, revision: str, progress: Progress
) -> None:
    names = tables(revision)
    await connection.execute(f"TRUNCATE {', '.join(names)}")
    for name in names:
        async with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT binary)") as copy:
            with archive.open(name) as member:
                while block := member.read(BLOCK_BYTES):
                    await copy.write(block)
                    progress(len(block))
    for table, key in await fetch(connection, _NUMBERED_COLUMNS, [names]):
        sequence = f"pg_get_serial_sequence('{table}', '{key}')"
        await connection.execute(
            f"SELECT setval({sequence}, greatest(max({key}), nextval({sequence}))) FROM {table}"
        )


@asynccontextmanager
async def _upgraded(
    database: Database, path: Path, progress: Progress
) -> AsyncIterator[zipfile.ZipFile]:
    """Open the backup, first taking an older one through the migrations in a schema of its own."""
    with open_backup(path) as (manifest, archive):
        if manifest.revision == revisions()[-1]:
            yield archive
            return
        with tempfile.TemporaryFile() as newer:
            async with _staging(database) as staging:
                await asyncio.to_thread(migrate, staging.url, manifest.revision)
                async with staging.transaction() as connection:
                    await _load(connection, archive, manifest.revision, progress)
                await asyncio.to_thread(migrate, staging.url)
                await asyncio.to_thread(dump, staging.url, newer, progress)
            with zipfile.ZipFile(newer) as upgraded:
                yield upgraded


@asynccontextmanager
async def _staging(database: Database) -> AsyncIterator[Database]:
    [(schemas,)] = await database.rows("SELECT array_to_string(current_schemas(false), ',')")
    options = conninfo_to_dict(database.url).get("options", "")
    staging = Database(
        make_conninfo(database.url, options=f"{options} -c search_path={_STAGING},{schemas}")
    )
    async with database.transaction() as holder:
        await holder.execute("SELECT pg_advisory_xact_lock(%s)", [_STAGING_LOCK])
        # Without a version table of its own, it would see the real one and seem up to date.
        await database.execute(
            f"{_DROP_STAGING}; CREATE SCHEMA {_STAGING}; "
            f"CREATE TABLE {_STAGING}.alembic_version (LIKE alembic_version)"
        )
        await staging.open()
        try:
            yield staging
        finally:
            await staging.close()
            await database.execute(_DROP_STAGING)


async def drop_abandoned_staging(database: Database) -> None:
    """Remove the copy of an older backup that a restore was upgrading when it was killed."""
    async with database.transaction() as connection:
        [free] = await column(connection, "SELECT pg_try_advisory_xact_lock(%s)", [_STAGING_LOCK])
        if free:
            await connection.execute(_DROP_STAGING)

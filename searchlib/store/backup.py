"""The whole database to and from a ZIP archive: a manifest, and each table as a binary COPY."""

import asyncio
import struct
import zipfile
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from typing import IO, Literal

from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.errors import DeadlockDetected, LockNotAvailable
from pydantic import BaseModel

from searchlib.records import Progress
from searchlib.store.database import Connection, Database, column, fetch
from searchlib.store.documents import Documents
from searchlib.store.feed import Feed, Write
from searchlib.store.folding import refold
from searchlib.store.migrate import connect, migrate, revisions, tables
from searchlib.store.rules import Rules
from searchlib.store.writer import Writer

MANIFEST = "backscroll.json"
BLOCK_BYTES = 1 << 20
# The identity and position in `store`, past COPY's header, `single` and each field's length.
_STORE_ROW = struct.Struct(">30x16s4xq")
_FOLDERS = "SELECT path, channel_id FROM document_folders"
_OPT_OUTS = "SELECT server_id, author_id FROM opt_outs"
_LOCK_ATTEMPTS = 120
_STAGING = "backscroll_restore"
_DROP_STAGING = f"DROP SCHEMA IF EXISTS {_STAGING} CASCADE"
_STAGING_LOCK = 0x7374616765  # held while the schema is in use
_NUMBERED_COLUMNS = """
SELECT attrelid::regclass::text, attname FROM pg_attribute
WHERE attrelid = ANY(%s::regclass[]) AND attidentity <> ''
"""


class Manifest(BaseModel, frozen=True):
    format: Literal[1] = 1
    revision: str
    messages: int


def identity_and_position(archive: zipfile.ZipFile) -> tuple[bytes, int]:
    with archive.open("store") as row:
        return _STORE_ROW.unpack(row.read(_STORE_ROW.size))


def dump(database_url: str, file: IO[bytes], progress: Progress) -> Manifest:
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        return _dump(database_url, archive, progress)


def _dump(database_url: str, archive: zipfile.ZipFile, progress: Progress) -> Manifest:
    with connect(database_url) as connection:
        [(revision,)] = connection.execute("SELECT version_num FROM alembic_version")
        connection.rollback()
        names = tables(revision)
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.execute("SET LOCAL statement_timeout = 0")
        # Before the snapshot is taken, since a restore's TRUNCATE would show through it.
        connection.execute(f"LOCK TABLE {', '.join(names)} IN ACCESS SHARE MODE")
        [(messages,)] = connection.execute("SELECT count(*) FROM messages WHERE id > 0")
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


async def is_empty(connection: Connection) -> bool:
    return not await fetch(connection, "SELECT FROM channels LIMIT 1")


async def restore(
    feed: Feed,
    connection: Connection,
    archive: zipfile.ZipFile,
    progress: Progress,
    excluded: Collection[int],
) -> set[tuple[int, int]]:
    """Replace every table, after `lock_tables`, but keep forgotten what people asked to be.

    Returns the server and the id of each author who has opted out since the backup.
    """
    messages = await column(connection, "SELECT message_id FROM tombstones")
    channels = await column(connection, "SELECT channel_id FROM channel_tombstones")
    exclusions = await column(connection, "SELECT channel_id FROM exclusions")
    opt_outs = set(await fetch(connection, _OPT_OUTS))
    without_embeddings = await column(connection, "SELECT id FROM servers WHERE NOT embeddings")
    folders: dict[str, int] = dict(await fetch(connection, _FOLDERS))
    [reached] = await column(connection, "SELECT position FROM store")

    await _load(connection, archive, revisions()[-1], progress)
    await refold(connection)
    # A new identity makes every index rebuild. Positions go on from the higher of the two.
    [(position, model)] = await fetch(
        connection,
        "UPDATE store SET identity = gen_random_uuid(), "
        "position = greatest(position, %s) + 1 RETURNING position, model",
        [reached],
    )

    # Erased again in the same transaction, so that nobody sees the moment in between.
    joined = _JoinedFeed(feed, Write(connection, position, model))
    writer, rules = Writer(joined), Rules(joined)
    await writer.delete_messages(messages)
    for channel_id in channels:
        await writer.delete_channel(channel_id)
    for channel_id in [*exclusions, *excluded]:
        await rules.exclude(channel_id)
    opt_outs -= set(await fetch(connection, _OPT_OUTS))
    for server_id, author_id in opt_outs:
        await rules.opt_out(server_id, author_id)
    for server_id in without_embeddings:
        await rules.set_embeddings(server_id, on=False)
    for path, channel_id in await fetch(connection, _FOLDERS):
        if folders.get(path, channel_id) != channel_id:  # its earlier readers may have lost it
            await Documents(joined).remove(path)
    return opt_outs


class _JoinedFeed(Feed):
    """A feed whose writes all join one that is under way."""

    def __init__(self, feed: Feed, write: Write) -> None:
        super().__init__(feed.database, feed.clock)
        self._write = write

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Write]:
        yield self._write


async def lock_tables(connection: Connection) -> bool:
    """Take every table from a running bot, giving way before Postgres would call it a deadlock."""
    names = tables(revisions()[-1])
    for _ in range(_LOCK_ATTEMPTS):
        with suppress(LockNotAvailable, DeadlockDetected):
            async with connection.transaction():
                await connection.execute(
                    f"SET LOCAL lock_timeout = '500ms'; LOCK TABLE {', '.join(names)}; "
                    "SET LOCAL lock_timeout = 0"
                )
            return True
    return False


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


async def analyze(database: Database) -> None:
    await database.execute(f"ANALYZE {', '.join(tables(revisions()[-1]))}")


async def upgrade(
    database: Database, old: zipfile.ZipFile, revision: str, new: IO[bytes], progress: Progress
) -> None:
    """Take an older backup through the migrations, in a schema of its own."""
    async with _staging(database) as staging:
        await asyncio.to_thread(migrate, staging.url, revision)
        async with staging.transaction() as connection:
            await _load(connection, old, revision, progress)
        await asyncio.to_thread(migrate, staging.url)
        await asyncio.to_thread(dump, staging.url, new, progress)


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

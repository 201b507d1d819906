import asyncio
import stat
import zipfile
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import psycopg
import pytest

import searchlib
from bot.errors import UserError
from bot.ops.backup import restore_backup, write_backup
from bot.schedules.store import Schedule, ScheduleStore
from bot.schedules.timetable import Timetable
from searchlib import Author, Channel, Message, Query, Server
from searchlib.store.backup import MANIFEST
from searchlib.store.migrate import migrate, revisions, tables
from tests.fakes.discord_loopback import until

NOON = datetime(2026, 5, 1, 12, tzinfo=UTC)
DAILY = Timetable("0 9 * * *", ZoneInfo("Europe/Berlin"))
ANA, BOB, CAT = Author(1, "Ana"), Author(2, "Bob"), Author(3, "Cat")
MESSAGES = [
    Message(101, 10, ANA, "the picnic is on Sunday\tat\\noon 🧺\nпривет", NOON),
    Message(102, 10, BOB, "I will bring lemonade to the picnic", NOON, reply_to=101),
    Message(103, 10, ANA, "the printer is jammed again", NOON, mentions=(2,)),
    Message(104, 11, ANA, "picnic budget: forty euros", NOON),
    Message(105, 12, ANA, "picnic photos", NOON),
]
IDS = [message.id for message in MESSAGES]


def quiet(_bytes):
    pass


async def fill(writer, rules):
    await writer.put_servers([Server(1, "Club")])
    await writer.put_channels([Channel(n, 1, f"channel-{n}") for n in (10, 11, 12)])
    await writer.put_messages(MESSAGES)
    await writer.delete_messages([999])
    await rules.opt_out(1, CAT.id)


async def restore(library, path, overwrite=False):
    await restore_backup(library.database, library.clock, path, quiet, overwrite=overwrite)
    await library.sync()


async def stored(library):
    return [row[0] for row in await library.database.rows("SELECT id FROM messages ORDER BY id")]


async def search(library, text="picnic"):
    return await library.search(await library.reader.everything(), Query((text,)))


async def contents(database, columns):
    """`columns` lists those to read, for each table."""
    return {
        name: await database.rows(f"SELECT t::text FROM (SELECT {listed} FROM {name}) t ORDER BY 1")
        for name, listed in columns.items()
        if name not in {"store", "changes"}
    }


def copy_columns(source_url, older_url, names):
    """Fill an older schema, which today's writer cannot. Return the columns that it has."""
    columns = {}
    with psycopg.connect(source_url) as source, psycopg.connect(older_url) as older:
        older.execute("DELETE FROM store")
        for name in names:
            [(listed,)] = older.execute(
                "SELECT string_agg(column_name, ', ') FROM information_schema.columns "
                "WHERE table_name = %s AND table_schema = 'public' AND is_generated = 'NEVER'",
                [name],
            )
            columns[name] = listed
            with (
                source.cursor().copy(f"COPY {name} ({listed}) TO STDOUT") as rows,
                older.cursor().copy(f"COPY {name} ({listed}) FROM STDIN") as copy,
            ):
                for row in rows:
                    copy.write(row)
    return columns


@pytest.fixture
async def backup(library, tmp_path):
    await fill(library.writer, library.rules)
    schedules = ScheduleStore(library.database)
    await schedules.add(Schedule(1, DAILY, NOON, channel_id=10))
    await schedules.set_digest(Schedule(1, DAILY, NOON, member_id=BOB.id, topics=("food",)))
    write_backup(library.database.url, tmp_path / "backup", quiet)
    return tmp_path / "backup"


@pytest.fixture
async def elsewhere(create_database, tmp_path, embedder):
    async with searchlib.open_library(create_database(), tmp_path / "other", embedder) as library:
        yield library


async def test_a_backup_takes_every_table_and_no_other_programs(library):
    await library.database.execute("CREATE TABLE someone_elses ()")
    rows = await library.database.rows(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    )
    assert {row[0] for row in rows} ^ set(tables(revisions()[-1])) == {
        "alembic_version",
        "someone_elses",
    }


async def test_a_restored_backup_is_the_same_in_every_table_and_search(
    backup, hybrid_library, elsewhere
):
    await hybrid_library.embed()
    write_backup(hybrid_library.database.url, backup, quiet)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    await restore(elsewhere, backup)

    names = tables(revisions()[-1])
    columns = dict.fromkeys(names, "*")
    restored = await contents(elsewhere.database, columns)
    assert restored == await contents(hybrid_library.database, columns)
    assert all(restored[name] for name in ("messages", "vectors", "schedules", "opt_outs"))
    for text in ("picnic", "something cold to drink"):
        answer = await search(elsewhere, text)
        assert answer.served_mode == "hybrid"
        assert answer.hits
        assert answer.hits == (await search(hybrid_library, text)).hits
    added = await ScheduleStore(elsewhere.database).add(Schedule(1, DAILY, NOON, channel_id=11))
    assert added.id > 2


async def test_data_is_not_overwritten_unasked(backup, library):
    await library.writer.put_messages([replace(MESSAGES[0], id=106)])
    with pytest.raises(UserError, match="--force"):
        await restore(library, backup)
    assert await stored(library) == [*IDS, 106]


async def test_overwriting_brings_back_nothing_that_was_erased_since(backup, library):
    await library.writer.put_messages([replace(MESSAGES[0], id=106)])
    await library.writer.delete_messages([103])
    await library.writer.delete_channel(11)
    await library.rules.exclude(12)
    await library.rules.opt_out(1, BOB.id)
    await library.rules.set_embeddings(1, on=False)
    await library.sync()
    await restore(library, backup, overwrite=True)

    assert [hit.message.id for hit in (await search(library)).hits] == [101]
    await library.writer.put_messages(MESSAGES)
    assert await stored(library) == [101]
    assert not await library.rules.embeddings_on(1)
    assert await ScheduleStore(library.database).digest(1, BOB.id) is None


async def test_overwriting_repeats_no_summary_and_rescans_the_history(backup, library):
    await library.database.execute(
        "INSERT INTO history_cursors (channel_id, oldest_id, newest_id, repaired_at, rescanned_at) "
        "VALUES (10, 0, 103, now(), now())"
    )
    write_backup(library.database.url, backup, quiet)
    tomorrow = NOON + timedelta(days=1)
    await library.database.execute(
        "UPDATE schedules SET covered_to = %s, due_at = %s", [NOON, tomorrow]
    )
    await restore(library, backup, overwrite=True)
    [schedule] = await ScheduleStore(library.database).of_server(1)
    assert (schedule.covered_to, schedule.due_at) == (NOON, tomorrow)
    [(rescanned_at,)] = await library.database.rows("SELECT rescanned_at FROM history_cursors")
    assert rescanned_at.year == 1970


async def test_a_backup_taken_during_writes_is_of_one_moment(backup, library, elsewhere):
    async def chatter():
        for number in range(200, 1_000_000):
            await library.writer.put_messages([replace(MESSAGES[0], id=number)])
            wrote.set()

    wrote = asyncio.Event()
    writing = asyncio.create_task(chatter())
    await wrote.wait()
    manifest = await asyncio.to_thread(write_backup, library.database.url, backup, quiet)
    writing.cancel()
    with suppress(asyncio.CancelledError):
        await writing
    await restore(elsewhere, backup)
    [(tallied,)] = await elsewhere.database.rows("SELECT sum(messages) FROM authors")
    assert len(await stored(elsewhere)) == tallied == manifest.messages > len(IDS)


async def test_a_restore_waits_out_other_work_and_fails_none_of_it(backup, library):
    async def restore_is_waiting():
        return await library.database.rows(
            "SELECT FROM pg_stat_activity "
            "WHERE datname = current_database() AND wait_event_type = 'Lock'"
        )

    async with library.database.transaction() as other:
        await other.execute("TABLE messages")
        restoring = asyncio.create_task(restore(library, backup, overwrite=True))
        await until(restore_is_waiting)
        writing = asyncio.create_task(library.writer.delete_messages([101]))
        await other.execute("TABLE channels")  # The opposite order to the restore's.
    await asyncio.gather(restoring, writing)
    assert await stored(library) == IDS[1:]


async def test_a_damaged_backup_changes_nothing(backup, library):
    await library.writer.put_messages([replace(MESSAGES[0], id=106)])
    whole = backup.read_bytes()
    with zipfile.ZipFile(backup) as archive:
        inside = archive.getinfo("schedules").header_offset + 80
    flipped = whole[:inside] + bytes([whole[inside] ^ 0xFF]) + whole[inside + 1 :]
    for damaged in (whole[: len(whole) // 2], flipped, b'{"messages": []}', b""):
        backup.write_bytes(damaged)
        with pytest.raises(UserError, match="damaged, cut off or not a backup"):
            await restore(library, backup, overwrite=True)
        assert await stored(library) == [*IDS, 106]


async def test_a_backup_from_a_newer_version_is_refused(library, tmp_path):
    with zipfile.ZipFile(tmp_path / "backup", "w") as archive:
        archive.writestr(MANIFEST, '{"revision": "9999", "messages": 0}')
    with pytest.raises(UserError, match="newer Backscroll"):
        await restore(library, tmp_path / "backup")


def test_a_backup_never_replaces_another_kind_of_file(database_url, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(UserError, match="is not a backup"):
        write_backup(database_url, notes, quiet)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


async def test_a_database_of_the_first_migration_and_its_backup_are_upgraded_whole(
    create_database, library, tmp_path
):
    url, first = create_database("template0"), revisions()[0]
    migrate(url, first)
    async with searchlib.open_library(create_database(), tmp_path / "filled") as filled:
        await fill(filled.writer, filled.rules)
        columns = copy_columns(filled.database.url, url, tables(first))
        before = await contents(filled.database, columns)
    assert write_backup(url, tmp_path / "backup", quiet).revision == first

    await restore(library, tmp_path / "backup")
    async with searchlib.open_library(url, tmp_path / "upgraded") as upgraded:
        await upgraded.sync()
        for each in (upgraded, library):
            assert await contents(each.database, columns) == before
            assert {hit.message.id for hit in (await search(each)).hits} >= {101, 102, 104, 105}
            await ScheduleStore(each.database).add(Schedule(1, DAILY, NOON, channel_id=10))
    assert not await library.database.rows("SELECT FROM pg_namespace WHERE nspname ~ 'restore'")

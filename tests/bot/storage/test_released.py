"""What the released commit 90981af (schema 0005) stored opens whole.

That version wrote both fixtures from one made-up server, with a row in every table. `backup.zip`
is its backup. `data.zip` holds its index folder, and `rows.json`, each table's rows by `to_jsonb`.
"""

import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

import psycopg
import pytest

import searchlib
from bot.assistant.turns import Turns
from bot.ops.backup import restore_backup
from bot.posting.posts import PostLine, Posts
from bot.schedules.claim import Claim
from bot.schedules.store import ScheduleStore
from searchlib import Mode, Query
from searchlib.store.migrate import migrate

RELEASED = Path(__file__).with_name("released")
NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)  # when the fixtures were written, by their clock


class Confirming:
    async def confirm_post(self, server_id, channel_id, post_id):
        return True


@pytest.fixture
def rows():
    with zipfile.ZipFile(RELEASED / "data.zip") as data:
        return json.loads(data.read("rows.json"))


async def assert_same_rows(library, rows):
    """Columns that have been added since are left out."""
    for table, expected in rows.items():
        found = await library.database.rows(f"SELECT to_jsonb(t) FROM {table} t")
        found = [{name: row[name] for name in expected[0]} for (row,) in found]
        assert sorted(found, key=repr) == sorted(expected, key=repr), table


async def assert_usable(library):
    await library.sync()
    scope = await library.reader.everything()

    async def search(text, mode):
        response = await library.search(scope, Query((text,), mode=mode))
        assert not response.degraded
        return [hit.message.id for hit in response.hits]

    assert sorted(await search("picnic", Mode.KEYWORD)) == [101, 102]
    assert await search("toner", Mode.KEYWORD) == [107]
    assert (await search("office machine is stuck", Mode.SEMANTIC))[0] == 103
    assert await library.embed() == 1  # the one message that was waiting; the rest keep theirs

    for author in await library.reader.members(scope):
        assert author in await library.reader.members(scope, author.name.upper())
    channel, *_ = await library.reader.channels(scope)
    assert channel in await library.reader.channels(scope, channel.name.upper())

    turns = Turns(library, Confirming())
    assert [await turns.count(1, member_id) for member_id in (1, 2)] == [0, 1]
    turn = await turns.get(UUID(int=1), 1, None)
    assert turn.exchange.question == "When is the picnic?"
    assert [line.source_ids for line in turn.exchange.lines] == [(101,)]
    stored = await library.reader.messages(scope, [101, 102])
    assert turn.exchange.basis.messages == {each.id: each.revision for each in stored}

    schedules = ScheduleStore(library.database)
    assert (await schedules.digest(1, 2)).topics == ("food",)
    schedule = await schedules.claim_due([1], NOW, UUID(int=3), NOW)
    draft = await Claim(library, schedule, UUID(int=3)).draft()
    assert draft.lines == (PostLine("The printer is jammed.", (103,)),)

    await library.writer.delete_messages([102])
    [post] = await Posts(library).claim_stale()
    assert post.lines == ("It is on Sunday.",)
    await Posts(library).forget([post.id])
    assert await turns.count(1, 2) == 0


async def test_a_released_data_folder_opens_whole(rows, create_database, tmp_path, embedder):
    url = create_database("template0")
    migrate(url, "0005")
    with psycopg.connect(url) as connection, zipfile.ZipFile(RELEASED / "backup.zip") as backup:
        connection.execute("TRUNCATE store")
        for table in rows:
            with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
                copy.write(backup.read(table))
    with zipfile.ZipFile(RELEASED / "data.zip") as data:
        data.extractall(tmp_path)

    async with searchlib.open_library(url, tmp_path / "index", embedder, lambda: NOW) as library:
        await assert_same_rows(library, rows)
        await assert_usable(library)


async def test_a_released_backup_restores_whole(rows, database_url, tmp_path, embedder):
    async with searchlib.open_library(database_url, tmp_path, embedder, lambda: NOW) as library:
        await restore_backup(
            library.database,
            library.clock,
            RELEASED / "backup.zip",
            lambda _: None,
            overwrite=False,
        )

        # A restore makes every index rebuild, and has every channel read again.
        del rows["store"][0]["identity"], rows["store"][0]["position"]
        rows["history_cursors"][0]["rescanned_at"] = "1970-01-01T00:00:00+00:00"
        await assert_same_rows(library, rows)
    async with searchlib.open_library(database_url, tmp_path, embedder, lambda: NOW) as library:
        await assert_usable(library)

"""The index follows the store, and rebuilds itself whenever it cannot."""

import asyncio
import errno
import json
import shutil
import signal
import sys
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from filelock import FileLock

from searchlib import IndexUnavailableError, Mode
from searchlib.index import checkpoint, follower
from searchlib.index.columns import Columns
from searchlib.store.feed import Feed, renew_identity
from tests.searchlib.chat import BEN, SOON, WordEmbedder, until

# Dies with its words committed and its columns written, before the checkpoint that names them.
CRASHING_WRITER = """
import asyncio, os, signal, sys
import searchlib
from searchlib.index import checkpoint

checkpoint.publish = lambda *_: os.kill(os.getpid(), signal.SIGKILL)

async def main():
    async with searchlib.open_library(*sys.argv[1:]) as library:
        await library.sync()

asyncio.run(main())
"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "index"


def generations(folder):
    return sorted(path.name for path in folder.glob("generation-*"))


async def test_a_stale_index_shows_nothing_that_was_edited_away_or_deleted(hybrid):
    edited, deleted = hybrid.say("lantern E023_X"), hybrid.say("lantern E023_Y")
    await hybrid.settle()
    await hybrid.edit(edited, "beacon")
    await hybrid.writer.delete_messages([deleted])
    for phrasing in ("lantern", "lanterm", "023", '"lantern E023"'):
        for mode in Mode:
            assert await hybrid.find(phrasing, mode=mode) == []
    await hybrid.settle()
    assert await hybrid.strict("lantern") == set()
    assert await hybrid.find("beacon") == [edited]


async def test_a_restart_resumes_from_the_checkpoint(chat, open_chat, folder):
    old = chat.say("lantern one")
    await chat.settle()
    new, built = chat.say("lantern two"), generations(folder)
    await chat.store()
    restarted, steps = await open_chat(), []
    await restarted.library.sync(steps.append)
    assert await restarted.strict("lantern") == {old, new}
    assert (sum(steps), generations(folder)) == (1, built)


async def test_a_second_library_waits_for_the_owner_and_takes_over_when_it_stops(
    chat, open_chat, background
):
    running = background(chat.library.run())
    second = await open_chat()
    first = second.say("lantern one")
    await second.store()
    assert await until(lambda: chat.find("lantern")) == [first]
    keys = {first}
    for number in range(3):
        keys.add(second.say(f"lantern {number}"))
        assert await second.strict("lantern") == keys
    running.cancel()
    keys.add(second.say("lantern last"))
    assert await second.strict("lantern") == keys


async def test_waiting_for_an_owner_that_does_nothing_ends_in_an_error(chat, folder, monkeypatch):
    monkeypatch.setattr(follower, "_STALL_SECONDS", 0.1)
    chat.say("lantern")
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock"), pytest.raises(IndexUnavailableError, match="Another process"):
        await chat.settle()


async def test_concurrent_writers_lose_nothing(chat, open_chat, background):
    background(chat.library.run())
    writers = [await open_chat(folder=f"unused-{number}") for number in range(2)]

    async def write(writer, first):
        for key in range(first, first + 15):
            writer.say("lantern", id=key)
            await writer.store()

    await asyncio.gather(write(writers[0], 100), write(writers[1], 200), write(chat, 300))
    await chat.settle()
    assert len(await chat.strict("lantern")) == 45


async def test_a_writer_killed_before_its_checkpoint_loses_and_doubles_nothing(
    chat, database_url, folder
):
    kept, edited = chat.say("lantern one"), chat.say("lantern two")
    await chat.settle()
    doomed, added = chat.say("kite"), chat.say("lantern three")
    await chat.edit(edited, "beacon")
    arguments = ("-c", CRASHING_WRITER, database_url, folder)
    child = await asyncio.create_subprocess_exec(sys.executable, *arguments)
    assert await child.wait() == -signal.SIGKILL
    await chat.writer.delete_messages([doomed])
    await chat.settle()
    assert sorted(await chat.find("lantern")) == [kept, added]
    assert (await chat.find("beacon"), await chat.find("kite")) == ([edited], [])


def overwrite(path):
    path.write_bytes(bytes(byte ^ 0x55 for byte in path.read_bytes()))


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


DAMAGE = [
    *((name, overwrite) for name in ("checkpoint.json", "id", "vector", "*.term", "*.pos")),
    *((name, halve) for name in ("meta.json", "key", "*.fast")),
    *((name, Path.unlink) for name in ("owner", "*.idx")),
]


async def test_any_damaged_file_is_survived(hybrid, open_chat, folder, tmp_path):
    question = hybrid.say("where is the lantern")
    answer = hybrid.say("in the shed", by=BEN, after=SOON)
    await hybrid.settle()
    for number, (name, damage) in enumerate(DAMAGE):
        copy = shutil.copytree(folder, tmp_path / f"copy-{number}")
        path = next(copy.rglob(name))
        damage(path)
        reopened = await open_chat(WordEmbedder(), copy.name)
        await reopened.library.sync()
        assert await reopened.strict('"the lantern"') == {question}, path.name
        assert await reopened.find("shed", mode=Mode.SEMANTIC) == [answer, question], path.name


@pytest.mark.parametrize(
    ("name", "old", "new"), [("*.del", b"\xfe", b"\xfd"), ("meta.json", b'"row"', b'"rov"')]
)
async def test_damage_that_tantivy_opens_without_complaint_is_found(
    chat, open_chat, folder, name, old, new
):
    deleted, *kept = [chat.say("lantern") for _ in range(8)]
    await chat.settle()
    await chat.writer.delete_messages([deleted])
    await chat.settle()
    path = next(folder.rglob(name))
    damaged = path.read_bytes().replace(old, new, 1)
    path.unlink()
    path.write_bytes(damaged)
    assert await (await open_chat()).strict("lantern") == set(kept)


@pytest.mark.parametrize("name", ["owner", "keys_count"])
async def test_a_size_damaged_under_a_running_library_is_found_at_the_next_write(
    hybrid, folder, name
):
    old = hybrid.say("lantern one")
    await hybrid.settle()
    built = generations(folder)
    with next(folder.rglob(name)).open("r+b") as file:
        file.write((2**20).to_bytes(4, "little"))
    new = hybrid.say("lantern two")
    with pytest.raises(IndexUnavailableError):
        await hybrid.settle()
    await hybrid.settle()
    assert await hybrid.strict("lantern") == {old, new}
    assert generations(folder) != built


@pytest.mark.parametrize("name", ["*.term", "channel"])
async def test_a_search_that_meets_damage_says_so_and_starts_the_rebuild(chat, folder, name):
    key = chat.say("lantern")
    await chat.settle()
    path = next(folder.rglob(name))
    with path.open("r+b") as file:
        file.write(b"\x7f" * path.stat().st_size)
    assert not (await chat.search("lantern")).coverage.complete
    await chat.settle()
    assert await chat.find("lantern") == [key]


async def test_a_checkpoint_with_a_wrong_position_is_not_believed(chat, open_chat, folder):
    await chat.settle()
    key = chat.say("lantern")
    await chat.store()
    head = await Feed(chat.library.database, chat.library.clock).head()
    path = folder / "checkpoint.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"position": head.position}))
    assert await (await open_chat()).find("lantern") == [key]


async def test_a_rebuild_that_fills_the_disk_gives_the_room_back(chat, folder, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    chat.say("lantern")
    await chat.settle()
    built = generations(folder)
    monkeypatch.setattr(Columns, "append_bytes", full)
    with pytest.raises(IndexUnavailableError, match="No space left"):
        await chat.library.reindex()
    assert generations(folder) == built


async def test_without_room_for_a_rebuild_the_index_goes_on_following(
    chat, clock, folder, monkeypatch
):
    deleted = chat.say("zanzibar")
    await chat.settle()
    await chat.writer.delete_messages([deleted])
    await chat.settle()
    built, cramped = generations(folder), shutil.disk_usage(folder)._replace(free=100)
    clock.now += timedelta(hours=23)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: cramped)
        key = chat.say("lantern")
        await chat.settle()
        with pytest.raises(IndexUnavailableError, match="no room"):
            await chat.library.reindex()
        assert (await chat.find("lantern"), generations(folder)) == ([key], built)
    await chat.settle()
    assert chat.library.follower.view.words.entries("zanzibar") == 0


async def test_a_folder_deleted_under_a_running_library_comes_back(chat, folder, background):
    background(chat.library.run())
    old = chat.say("lantern one")
    await chat.settle()
    shutil.rmtree(folder, ignore_errors=True)
    new = chat.say("lantern two")
    await chat.store()

    async def both_found():
        return await chat.strict("lantern") == {old, new}

    await until(both_found)
    assert len(generations(folder)) == 1


async def test_another_databases_index_is_never_used(chat, open_chat, create_database):
    key = chat.say("lantern")
    await chat.settle()
    other = await open_chat(url=create_database())
    await renew_identity(other.library.database)
    assert other.say("beacon") == key
    await other.store()
    assert (await other.find("lantern"), await other.find("beacon")) == ([], [key])


async def test_another_derivations_index_is_rebuilt(chat, open_chat, folder):
    key = chat.say("lantern")
    await chat.settle()
    built = generations(folder)
    checkpoint.publish(folder, replace(checkpoint.read(folder), derivation=0))
    assert await (await open_chat()).find("lantern") == [key]
    assert generations(folder) != built


async def test_an_index_behind_a_pruned_feed_is_rebuilt(chat, clock):
    deleted = chat.say("lantern one")
    await chat.settle()
    missed = chat.say("lantern two")
    await chat.store()
    await chat.writer.delete_messages([deleted])
    clock.now += timedelta(days=8)
    await Feed(chat.library.database, clock).prune()
    assert await chat.library.database.rows("SELECT position FROM changes") == []
    await chat.settle()
    assert await chat.find("lantern") == [missed]


@pytest.mark.parametrize("how", ["deleted", "edited"])
async def test_erased_words_leave_the_files_within_a_day(chat, clock, folder, background, how):
    key, kept = chat.say("zanzibar"), chat.say("lantern")
    await chat.settle()
    await (chat.writer.delete_messages([key]) if how == "deleted" else chat.edit(key, "beacon"))
    await chat.settle()
    built = generations(folder)
    assert chat.library.follower.view.words.entries("zanzibar") == 1
    background(chat.library.run())
    clock.now += timedelta(hours=23)

    async def replaced():
        return not set(built) & set(generations(folder))

    await until(replaced)
    assert chat.library.follower.view.words.entries("zanzibar") == 0
    assert await chat.find("lantern") == [kept]


async def test_searches_and_writes_go_on_during_a_reindex(hybrid, open_chat, folder, background):
    key = hybrid.say("lantern")
    for number in range(500):
        hybrid.say(f"filler {number}")
    await hybrid.settle()
    built = generations(folder)
    background(hybrid.library.run())
    reindexing = asyncio.create_task((await open_chat()).library.reindex())
    added = set()
    while not reindexing.done() and len(added) < 30:
        assert await hybrid.strict("lantern") == {key}
        added.add(hybrid.say("beacon"))
        await hybrid.store()
    await reindexing
    await hybrid.settle()
    assert await hybrid.strict("beacon") == added
    assert len(generations(folder)) == 1
    assert generations(folder) != built

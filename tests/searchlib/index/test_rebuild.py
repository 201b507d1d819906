"""A rebuild reads vectors and messages apart, while the store goes on changing."""

import asyncio
import errno

import pytest

from searchlib import Mode
from searchlib.index import follower
from searchlib.index.builder import Builder
from searchlib.store import source, vectors
from tests.searchlib.chat import until

WORDS = ["lantern", "beacon", "kite", "anchor", "violin", "pepper", "glacier"]


def generation(chat):
    return chat.library.follower.view.checkpoint.generation


async def nearest(chat, word):
    return (await chat.find(word, mode=Mode.SEMANTIC))[0]


async def test_small_pages_give_every_message_its_own_vectors(hybrid, monkeypatch):
    keys = {word: hybrid.say(f"{word} " * 20) for word in WORDS[:4]}
    long = hybrid.say(" ".join(f"{word} " * 70 for word in WORDS[4:]))
    await hybrid.settle()
    count = len(hybrid.library.follower.view.vectors)
    assert count > len(keys) + 2
    for size in (1, 2, count - 1):
        monkeypatch.setattr(source, "BATCH", 2)
        monkeypatch.setattr(vectors, "_PAGE_VALUES", size * hybrid.library.embedder.width)
        await hybrid.library.reindex()
        assert hybrid.library.follower.view.vectors.alive.tolist() == [True] * count
        assert [await nearest(hybrid, word) for word in WORDS] == [*keys.values(), *[long] * 3]


@pytest.mark.parametrize("late", ["all_messages", "all_vectors"])
@pytest.mark.parametrize("gone", [0, 1, 3])
async def test_writes_between_the_two_reads_lose_and_mix_nothing(hybrid, monkeypatch, late, gone):
    keys = {word: hybrid.say(f"{word} " * 20) for word in WORDS[:4]}
    await hybrid.settle()
    early = "all_vectors" if late == "all_messages" else "all_messages"
    streams, read = {name: getattr(source, name) for name in (early, late)}, asyncio.Event()

    async def first(*arguments):
        async for batch in streams[early](*arguments):
            yield batch
        read.set()

    async def second(*arguments):
        await read.wait()
        await hybrid.writer.delete_messages([keys.pop(WORDS[gone])])
        keys["violin"] = keys.pop("kite")
        await hybrid.edit(keys["violin"], "violin " * 20)
        keys["pepper"] = hybrid.say("pepper " * 20)
        await hybrid.store()
        await hybrid.library._sweep.drain(lambda _: None)
        async for batch in streams[late](*arguments):
            yield batch

    monkeypatch.setattr(source, early, first)
    monkeypatch.setattr(source, late, second)
    await hybrid.library.reindex()
    assert {word: await nearest(hybrid, word) for word in keys} == keys
    assert hybrid.library.follower.view.vectors.alive.sum() == len(keys)


async def test_only_a_process_that_serves_no_one_rebuilds_when_far_behind(
    chat, background, monkeypatch
):
    monkeypatch.setattr(follower, "_FAR_BEHIND", 5)

    async def add(count):
        before = generation(chat)
        keys = {chat.say("lantern") for _ in range(count)}
        assert keys <= await chat.strict("lantern")
        return generation(chat) != before

    await chat.settle()
    assert [await add(4), await add(20), await add(6)] == [False, True, False]
    before = generation(chat)
    await chat.writer.delete_messages(list(chat.messages))  # which is far quicker to follow
    await chat.settle()
    assert generation(chat) == before
    background(chat.library.run())
    await until(lambda: asyncio.sleep(0, chat.library.follower.running))
    assert not await add(40)


async def test_an_index_far_behind_is_updated_if_a_second_copy_does_not_fit(chat, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    await chat.settle()
    monkeypatch.setattr(follower, "_FAR_BEHIND", 5)
    monkeypatch.setattr(Builder, "fill", fill)
    keys = {chat.say("lantern") for _ in range(20)}
    assert await chat.strict("lantern") == keys

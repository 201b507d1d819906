"""`backscroll node` processes, a real broker, and what happens when either fails."""

import asyncio
import json
import sys

import aiohttp
from filelock import FileLock

from searchlib import Mode, Query
from searchlib.embeddings.identity import PROBE
from searchlib.embeddings.openai import OpenAIEmbedder
from searchlib.index.codes import LEAST_TO_TRAIN
from tests.fakes.chat import Hang
from tests.fakes.embeddings import FakeOpenAIEmbeddings
from tests.searchlib.chat import PUBLIC, hit_ids, until
from tests.searchlib.fleet.history import WORDS, DenseEmbedder, fill, peers, search_until, searches
from tests.searchlib.fleet.processes import free_port

QUERY = Query((WORDS[0], f"{WORDS[5]} {WORDS[90]} {WORDS[120]}"))


def serving(nodes):
    return dict.fromkeys(node.id for node in nodes)


async def test_any_number_of_nodes_finds_what_one_does(open_chat, new_node, join):
    chat = await open_chat(DenseEmbedder())
    library = chat.library
    await fill(chat, LEAST_TO_TRAIN + 500)
    nodes = [new_node() for _ in range(3)]  # the asker is the fourth
    await library.reindex()
    assert library.follower.view.codes
    keyword, hybrid = searches(Mode.KEYWORD), searches(Mode.HYBRID)
    alone = [await library.search(*each) for each in keyword + hybrid]
    assert sum(bool(answer.hits) for answer in alone) >= len(alone) - 1

    await join(library)
    while True:
        # A busy machine may make a peer late, and the asker would then do its work.
        divided = [await search_until(library, serving(nodes), *each) for each in keyword + hybrid]
        assert all(answer.coverage.complete and not answer.notice for answer in divided)
        pairs = list(zip(alone, divided, strict=True))
        for one, many in pairs[: len(keyword)]:
            assert many.hits == one.hits
        pairs = pairs[len(keyword) :]
        shared = sum(len(set(hit_ids(one)) & set(hit_ids(many))) for one, many in pairs)
        assert shared >= 0.99 * sum(len(one.hits) for one, _ in pairs)
        if not nodes:
            break
        assert await nodes.pop().stop() == 0  # and it says goodbye, or it would be named as silent


async def test_every_failure_is_reported_and_stood_in_for_and_recovered_from(
    open_chat, nats, new_node, join
):
    port = free_port()
    steady, shaky = new_node(), new_node(start=False, metrics_port=port)
    (shaky.folder / "index").mkdir()
    unbuilt = FileLock(shaky.folder / "index" / "lock").acquire()
    shaky.start()
    chat = await open_chat(DenseEmbedder())
    library = chat.library
    await fill(chat, 400)
    alone = await library.search(PUBLIC, QUERY)
    await join(library)

    def check(answer, named):
        assert named.items() <= peers(answer).items()
        assert hit_ids(answer) == hit_ids(alone)
        assert (answer.coverage.complete, answer.coverage.buckets_missing) == (True, 0)
        assert (answer.degraded, answer.notice) == (None, None)

    async def settles_at(named):
        check(await search_until(library, named, query=QUERY), named)

    async def reports(*readiness):
        async def reported():
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/readyz") as response:
                return (response.status, await response.text()) == readiness

        await until(reported)

    with unbuilt:
        await settles_at({steady.id: None, shaky.id: "building"})
        await reports(503, "The index is being built.\n")
    await settles_at(serving([steady, shaky]))
    await reports(200, "Ready.\n")

    for fail, recover in ((shaky.freeze, shaky.thaw), (shaky.kill, shaky.start)):
        fail()
        check(await library.search(PUBLIC, QUERY), {shaky.id: "silent"})
        await settles_at({steady.id: None, shaky.id: "silent"})
        recover()
        await settles_at(serving([steady, shaky]))

    nats.freeze()
    check(await library.search(PUBLIC, QUERY), {steady.id: "silent", shaky.id: "silent"})
    nats.thaw()
    await settles_at(serving([steady, shaky]))

    await nats.stop()
    check(await library.search(PUBLIC, QUERY), {"broker": "unreachable"})
    await reports(503, "NATS is not connected.\n")
    await nats.start()
    await settles_at(serving([steady, shaky]))
    assert "Traceback" not in steady.log + shaky.log


async def test_nodes_share_the_sweep_and_take_over_a_dead_ones_batch(chat, new_node):
    texts = [f"{WORDS[at % 200]} {at} {'long enough to stand alone ' * 3}" for at in range(300)]
    for text in texts:
        chat.say(text.strip())
    await chat.store()
    stuck = asyncio.Event()

    answered, hung = [], []

    def messages_in(batch):
        return [text for text in batch.texts if text != PROBE]

    def hang_after_two(batch):
        if len(answered) < 2 * (OpenAIEmbedder.batch_size - 1):
            answered.extend(messages_in(batch))
            return "vectors"
        hung.extend(messages_in(batch))
        stuck.set()
        return Hang()

    async def in_turn(_batch):
        await stuck.wait()
        return "vectors"

    async def embedded():
        return (await chat.library.status()).embedded

    async def reaches(count):
        async def reached():
            return await embedded() >= count

        await until(reached)

    async with FakeOpenAIEmbeddings() as first, FakeOpenAIEmbeddings() as second:
        first.always(hang_after_two)
        second.always(in_turn)
        doomed, _ = (new_node(embeddings_enabled=True, **each.settings) for each in (first, second))
        await asyncio.wait_for(stuck.wait(), 60)
        doomed.freeze()
        held = len(hung)
        await reaches(len(texts) - held)
        assert await embedded() == len(texts) - held
        doomed.kill()
        await reaches(len(texts))

    answered += [text for batch in second.requests for text in messages_in(batch)]
    assert sorted(answered) == sorted(text.strip() for text in texts)


async def test_the_search_command_divides_and_loads_no_fleet_unless_told_to(
    chat, environment, nats, serve, monkeypatch
):
    async def search():
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-X", "importtime", "-m", "bot", "search", WORDS[0], "--json"),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, err = await process.communicate()
        assert process.returncode == 0
        modules = {line.rpartition("|")[2].strip() for line in err.decode().splitlines()}
        fleet = {"nats", "prometheus_client", "searchlib.fleet", "searchlib.metrics"}
        return json.loads(out), modules & fleet

    await fill(chat, 100)
    await serve()
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    alone, loaded = await search()
    assert loaded == set()

    monkeypatch.setenv("NATS_URL", nats.url)
    monkeypatch.setenv("FLEET_MIN_MESSAGES", "100")

    async def divided():
        answer, loaded = await search()
        assert loaded == {"nats", "searchlib.fleet"}
        assert answer["hits"] == alone["hits"] != []
        return {"id": "node-0", "answered": True, "error": None} in answer["coverage"]["nodes"]

    await until(divided)

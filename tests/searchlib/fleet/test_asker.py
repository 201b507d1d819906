"""What is asked and answered through a real broker, with the nodes in this process."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from searchlib import Channel, ChannelKind, Degraded, Filters, Mode, Query, Scope
from searchlib.fleet import node as node_module
from searchlib.fleet import shards
from searchlib.fleet.link import connected
from searchlib.fleet.node import Node
from searchlib.fleet.wire import REQUEST, Problem
from searchlib.index.messages import buckets_of
from searchlib.metrics import Metrics
from searchlib.search import semantic_leg, text_leg
from searchlib.search.row_filter import ALL_BUCKETS
from searchlib.store import database
from searchlib.store.feed import renew_identity
from tests.searchlib.chat import (
    GENERAL,
    PUBLIC,
    SECRET,
    SERVER,
    START,
    WordEmbedder,
    hit_ids,
    until,
)
from tests.searchlib.fleet.history import peers, search_until

LANTERN = Query(("lantern",), Mode.KEYWORD, limit=200, max_limit=200)
SERVING = {"node-0": None}


async def lanterns(chat, count=40, channel=GENERAL):
    keys = {chat.say(f"lantern number{at} zebra", channel) for at in range(count)}
    await chat.settle()
    return keys


@pytest.fixture
async def overheard(nats):
    """Everything that passes through the broker."""
    messages = []

    async def keep(message):
        messages.append(message)

    async with connected(nats.broker) as client:
        await client.subscribe(">", cb=keep)
        await client.flush()
        yield messages


def requests(messages):
    return [each.data for each in messages if ".scan." in each.subject]


async def test_below_the_floor_a_search_stays_at_home(chat, serve, join):
    await lanterns(chat)
    await serve()
    asker = await join(chat.library, min_messages=41)
    assert peers(await chat.library.search(PUBLIC, LANTERN)) == {}
    assert not asker.link.up
    await lanterns(chat, 1)
    await search_until(chat.library, SERVING, query=LANTERN)


async def test_peers_exchange_no_text_call_no_provider_and_keep_to_the_scope(
    hybrid, serve, join, overheard
):
    public = await lanterns(hybrid)
    await lanterns(hybrid, channel=SECRET)
    provider = WordEmbedder()
    await serve(provider)
    await join(hybrid.library)
    answer = await search_until(hybrid.library, SERVING, query=replace(LANTERN, mode=Mode.HYBRID))
    assert set(hit_ids(answer)) == public
    assert provider.queries == []
    sent = [REQUEST.validate_json(each) for each in requests(overheard)]
    assert {each.task.leg for each in sent} == {"text", "semantic"}
    assert sent[-1].assignment == {"local": (0, 32), "node-0": (32, 64)}
    assert not any(b"zebra" in each.data for each in overheard)


async def test_a_scope_of_20_000_channels_fits_a_request(chat, serve, join, overheard):
    threads = range(10**18, 10**18 + 20_000 * 10**13, 10**13)
    await chat.writer.put_channels(
        [Channel(each, SERVER, "", ChannelKind.THREAD, GENERAL) for each in threads]
    )
    for thread in threads:
        chat.say("lantern" if thread % (10**13 * 500) == 0 else "", thread)
    await chat.settle()
    await serve()
    await join(chat.library)
    answer = await search_until(chat.library, SERVING, Scope(frozenset(threads)), LANTERN)
    assert len(answer.hits) == 40
    assert len(REQUEST.validate_json(requests(overheard)[-1]).channel_ids) == 20_000
    assert len(requests(overheard)[-1]) < 250_000  # a quarter of the broker's default limit


async def test_a_request_past_the_brokers_limit_is_done_at_home(chat, start_nats, serve, join):
    small = await start_nats("max_payload: 256")
    keys = await lanterns(chat)
    await serve(broker=small.broker)
    await join(chat.library, broker=small.broker)
    answer = await search_until(chat.library, {"node-0": "request too large"}, query=LANTERN)
    assert set(hit_ids(answer)) == keys


async def test_odd_queries_and_filters_cross_the_wire(chat, serve, join):
    await lanterns(chat)
    chat.say("東京 C++ eip-4844 lantern")
    await chat.settle()
    queries = [
        Query(("東京 \ud800 c++ \x00", '"eip4844" -zebra #general', "the"), Mode.KEYWORD),
        replace(LANTERN, filters=Filters(author_ids=frozenset({1, 2**62}), after=START)),
        replace(LANTERN, filters=Filters(author_ids=frozenset())),
    ]
    alone = [await chat.library.search(PUBLIC, each) for each in queries]
    await serve()
    await join(chat.library)
    for query, one in zip(queries, alone, strict=True):
        assert (await search_until(chat.library, SERVING, query=query)).hits == one.hits


async def test_a_peer_that_lacks_a_write_costs_no_result(chat, serve, join):
    keys = await lanterns(chat)
    peer = await serve()
    await join(chat.library)
    await search_until(chat.library, SERVING)
    async with peer.follower._turn:  # as during a long batch
        keys |= await lanterns(chat)
        answer = await search_until(chat.library, {"node-0": "behind"}, query=LANTERN)
        assert (set(hit_ids(answer)), answer.coverage.complete) == (keys, True)
    # Nothing but the request makes this peer read the feed.
    keys |= await lanterns(chat)
    assert set(hit_ids(await search_until(chat.library, SERVING, query=LANTERN))) == keys


async def test_a_peer_that_is_ahead_crowds_nothing_out(chat, serve, join):
    keys = await lanterns(chat)
    for _ in range(600):
        chat.say("lantern")
    await chat.store()
    await serve()
    await join(chat.library)
    answer = await search_until(chat.library, {"node-0": "ahead"}, query=LANTERN)
    assert set(hit_ids(answer)) == keys


async def test_a_peer_on_another_model_or_version_declines_and_is_reported(
    hybrid, nats, serve, join, overheard, monkeypatch
):
    keys = await lanterns(hybrid)
    alike, other = await serve(), await serve(WordEmbedder("other"))
    await join(hybrid.library)
    named = {"node-0": None, "node-1": "another model"}
    assert set(hit_ids(await search_until(hybrid.library, named, query=LANTERN))) == keys
    request = requests(overheard)[-1]
    assert await Node(other, nats.broker, "node-0").answer(request) is Problem.OTHER_MODEL

    monkeypatch.setattr(node_module, "VERSION", "0.0")
    for unfit in (request, b'{"a request": "of a later version"}'):
        assert await Node(alike, nats.broker, "node-0").answer(unfit) is Problem.OTHER_VERSION
    answer = await search_until(
        hybrid.library, dict.fromkeys(named, "another version"), query=LANTERN
    )
    assert set(hit_ids(answer)) == keys


async def test_deployments_on_one_broker_never_meet_though_one_is_a_copy(
    chat, open_chat, create_database, serve, join
):
    copy_url = create_database()  # from the same template, so with the same identity
    copy = await open_chat(folder="copy", url=copy_url)
    for each, url, node_id in (
        (chat, chat.library.database.url, "node-0"),
        (copy, copy_url, "node-1"),
    ):
        await lanterns(each)
        await serve(url=url)
        await join(each.library)
        await search_until(each.library, {node_id: None})
    assert list(await chat.library.searcher.fleet.nodes()) == ["node-0"]


async def test_the_fleet_forms_again_after_a_restore(chat, serve, join, overheard):
    keys = await lanterns(chat)
    await serve()
    await join(chat.library)
    await search_until(chat.library, SERVING)
    before = overheard[0].subject.split(".")[1]
    await renew_identity(chat.library.database)
    await chat.library.sync()

    async def moved():
        answer = await search_until(chat.library, SERVING, query=LANTERN)
        assert set(hit_ids(answer)) == keys
        return before not in [each for each in overheard if ".scan." in each.subject][-1].subject

    await until(moved)


async def test_a_range_is_missing_when_the_asker_has_no_time_to_stand_in(
    hybrid, serve, join, monkeypatch
):
    keys = np.array(list(await lanterns(hybrid)))
    peer = await serve()
    await join(hybrid.library)
    await search_until(hybrid.library, SERVING)
    released, scan = threading.Event(), shards.scan

    def slow_if_whole(propose):
        def slow(index, *arguments):
            if index.buckets == ALL_BUCKETS:
                released.wait()
            return propose(index, *arguments)

        return slow

    def damaged_on_the_peer(index, *arguments):
        if index.view is peer.follower.view:
            raise OSError(5, "Input/output error")
        return scan(index, *arguments)

    for leg in (text_leg, semantic_leg):
        monkeypatch.setattr(leg, "propose", slow_if_whole(leg.propose))
    monkeypatch.setattr(shards, "scan", damaged_on_the_peer)
    monkeypatch.setattr(database, "STEP_SECONDS", 0.7)
    samples = Metrics(hybrid.library).registry.get_sample_value
    try:
        query = replace(LANTERN, mode=Mode.HYBRID)
        answer = await search_until(hybrid.library, {"node-0": "scan failed"}, query=query)
    finally:
        released.set()
    assert set(hit_ids(answer)) >= set(keys[buckets_of(keys) < 32].tolist())
    assert (answer.coverage.complete, answer.coverage.buckets_missing) == (False, 32)
    assert answer.degraded is Degraded.SEMANTIC_PARTIAL
    assert answer.notice == "Results may be incomplete: about 50% of the history was not searched."
    assert samples("backscroll_searches_scoped_total") == 1
    assert samples("backscroll_searches_degraded_total", {"reason": "semantic_partial"}) == 0

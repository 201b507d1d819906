"""Writes in any order, erasure, and the rules that writes obey."""

import asyncio
import random
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

import pytest

from searchlib import Author, Channel, ChannelKind, Filters, InvalidRequestError, Message, Server
from tests.searchlib.chat import (
    ANA,
    BEN,
    CATEGORY,
    ELSEWHERE,
    EVERYTHING,
    GENERAL,
    HELP,
    NOW,
    SECRET,
    SERVER,
    START,
    THREAD,
    ids,
    only,
)

OPERATOR = replace(EVERYTHING, unconfirmed=True)
DAY = timedelta(1)


async def stored(chat, scope=OPERATOR):
    listing = await chat.reader.recent(scope, Filters(bots=True), limit=100)
    return {message.id: message.text for message in listing.messages}


async def everything_in(chat):
    """Every table as text, to show what an erasure leaves behind."""
    database = chat.library.database
    tables = await database.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return str([await database.rows(f"SELECT t::text FROM {name} t") for (name,) in tables])


@pytest.mark.parametrize("seed", range(3))
async def test_the_order_of_arrival_makes_no_difference(chat, seed):
    def version(key, text, channel=GENERAL, by=ANA, **fields):
        return partial(chat.writer.put_messages, [Message(key, channel, by, text, START, **fields)])

    writes = [
        version(1, "first draft"),
        version(1, "second draft", edited_at=START + DAY, seen_at=NOW),
        version(1, "final draft", edited_at=START + 2 * DAY),
        version(2, "exported draft", confirmed=False, edited_at=NOW),
        version(2, "live copy"),
        version(3, "deleted draft"),
        version(3, "deleted draft, edited", edited_at=NOW),
        partial(chat.writer.delete_messages, [3]),
        version(4, "pinned then not", pinned=True, seen_at=START),
        version(4, "pinned then not", pinned=True, seen_at=START + 2 * DAY),
        version(4, "pinned then not", pinned=False, seen_at=START + DAY),
        version(5, "opted-out draft", by=BEN),
        partial(chat.rules.opt_out, SERVER, BEN.id),
        version(6, "excluded draft", SECRET),
        partial(chat.rules.exclude, SECRET),
        version(7, "doomed draft", HELP),
        partial(chat.writer.delete_channel, HELP),
        partial(chat.writer.put_channels, [Channel(HELP, SERVER, "help", seen_at=NOW)]),
        version(THREAD, "opening post", THREAD, seen_at=NOW),
        version(THREAD, "opening post", GENERAL),
        partial(chat.writer.put_channels, [Channel(GENERAL, SERVER, "newer", seen_at=NOW)]),
        partial(chat.writer.put_channels, [Channel(GENERAL, SERVER, "older", seen_at=START)]),
        *[chat.library.sync] * 3,
    ]
    random.Random(seed).shuffle(writes)
    if seed:
        for write in writes:
            await write()
    else:
        await asyncio.gather(*(write() for write in writes))
    await chat.settle()
    wanted = {1: "final draft", 2: "live copy", 4: "pinned then not", THREAD: "opening post"}
    assert await stored(chat) == await stored(chat, only(GENERAL)) == wanted
    [message] = await chat.reader.messages(OPERATOR, [4])
    assert (message.pinned, message.channel) == (True, "newer")
    assert await chat.strict("draft", scope=OPERATOR) == {1}
    status = await chat.library.status()
    assert (status.messages, status.unconfirmed, status.channels) == (4, 0, 1)


async def test_only_new_and_changed_messages_are_counted(chat):
    one, two = (Message(key, GENERAL, ANA, "hello", START) for key in (1, 2))
    assert await chat.writer.put_messages([one, one]) == 1
    assert await chat.writer.put_messages([replace(one, seen_at=NOW), two]) == 1
    assert await chat.writer.put_messages([replace(two, text="hi", edited_at=NOW), two]) == 1
    assert await chat.writer.put_messages([]) == 0


async def test_what_postgres_cannot_hold_is_dropped_from_text(chat):
    key = chat.say("lan\0tern \ud83d", by=Author(7, "N\0el", "\udc80"))
    [hit] = (await chat.search("lantern")).hits
    assert (hit.message.id, hit.message.text, hit.message.author) == (key, "lantern ", "Nel")


async def test_a_malformed_write_is_refused_whole(chat):
    good = Message(1, GENERAL, ANA, "hello", START)
    with pytest.raises(InvalidRequestError, match="Channel 999 is unknown"):
        await chat.writer.put_messages([good, replace(good, id=2, channel_id=999)])
    with pytest.raises(InvalidRequestError, match="Server 999 is unknown"):
        await chat.writer.put_channels([Channel(50, 999, "orphan")])
    naive = datetime.fromisoformat("2026-01-01")
    for fields in ({"sent_at": naive}, {"edited_at": naive}, {"seen_at": naive}):
        with pytest.raises(InvalidRequestError, match="time zone"):
            await chat.writer.put_messages([good, replace(good, id=2, **fields)])
    odd_ids = [{"id": 2**63}, {"id": 0}, {"reply_to": 2**63}, {"mentions": (2**63,)}]
    for fields in [*odd_ids, {"author": Author(2**63, "Big")}]:
        with pytest.raises(InvalidRequestError, match="Ids run from 1"):
            await chat.writer.put_messages([good, replace(good, **{"id": 2} | fields)])
    with pytest.raises(InvalidRequestError, match="Ids run from 1"):
        await chat.writer.put_servers([Server(2**63, "big")])
    with pytest.raises(InvalidRequestError, match="time zone"):
        await chat.writer.put_channels([Channel(50, SERVER, "when", seen_at=naive)])
    assert await stored(chat) == {}


async def test_a_name_or_text_at_its_limit_is_stored_and_a_longer_one_is_refused(chat):
    name = "".join(random.Random(0).choices([chr(0x20000 + n) for n in range(9000)], k=200))
    longest = Message(1, GENERAL, Author(7, name, name), "word " * 200_000, START)
    assert await chat.writer.put_messages([longest]) == 1
    for write, argument, limit in [
        (chat.writer.put_messages, replace(longest, text=longest.text + "s"), "1,000,000"),
        (chat.writer.put_messages, replace(longest, author=Author(7, name + "s")), "200"),
        (chat.writer.put_servers, Server(SERVER, name + "s"), "200"),
        (chat.writer.put_channels, Channel(50, SERVER, name + "s"), "200"),
        (chat.writer.put_channels, Channel(50, SERVER, "ideas", tags=(name + "s",)), "200"),
    ]:
        with pytest.raises(InvalidRequestError, match=f"the limit is {limit}"):
            await write([argument])
    with pytest.raises(InvalidRequestError, match="the limit is 200"):
        await chat.writer.rename_author(SERVER, Author(7, "Nel", name + "s"), START)


async def test_a_rule_for_an_id_that_cannot_exist_is_refused(chat):
    for rule in (
        partial(chat.rules.exclude, 2**63),
        partial(chat.rules.opt_out, SERVER, 2**63),
        partial(chat.rules.set_embeddings, 2**63, on=False),
    ):
        with pytest.raises(InvalidRequestError, match="Ids run from 1"):
            await rule()


@pytest.mark.parametrize("how", ["delete", "channel", "exclude", "opt out", "server"])
async def test_an_erasure_leaves_no_text_name_or_vector(hybrid, how):
    key = hybrid.say("zanzibar", THREAD, Author(7, "Quillon"))
    kept = hybrid.say("harmless", ELSEWHERE)
    await hybrid.settle()
    assert "zanzibar" in await everything_in(hybrid)
    await {
        "delete": partial(hybrid.writer.delete_messages, [key]),
        "channel": partial(hybrid.writer.delete_channel, GENERAL),
        "exclude": partial(hybrid.rules.exclude, CATEGORY),
        "opt out": partial(hybrid.rules.opt_out, SERVER, 7),
        "server": partial(hybrid.writer.erase_server, SERVER),
    }[how]()
    left = await everything_in(hybrid)
    assert ("zanzibar" in left, "Quillon" in left) == (False, False)
    assert await hybrid.library.database.rows("SELECT message_id FROM vectors") == [(kept,)]
    assert await hybrid.find("zanzibar", scope=OPERATOR) == [kept]


async def test_only_a_deletion_is_for_good(chat):
    deleted, excluded = chat.say("a"), chat.say("b", THREAD)
    opted_out, elsewhere = chat.say("c", HELP, BEN), chat.say("d", ELSEWHERE, BEN)
    await chat.store()
    await chat.writer.delete_messages([deleted])
    await chat.rules.exclude(CATEGORY)
    assert await chat.rules.opt_out(SERVER, BEN.id) == 1
    await chat.writer.put_messages(chat.messages.values())
    assert set(await stored(chat)) == {elsewhere}
    assert await chat.rules.exclusions() == {CATEGORY}
    assert await chat.rules.excluded_channels() == {CATEGORY, GENERAL, THREAD}
    await chat.rules.include(CATEGORY)
    await chat.rules.opt_in(SERVER, BEN.id)
    await chat.writer.put_messages(chat.messages.values())
    assert set(await stored(chat)) == {excluded, opted_out, elsewhere}


async def test_a_channel_moved_under_an_exclusion_is_erased(chat):
    chat.say("hello", HELP)
    await chat.store()
    await chat.rules.exclude(CATEGORY)
    await chat.writer.put_channels([Channel(HELP, SERVER, "help", parent_id=CATEGORY, seen_at=NOW)])
    assert await stored(chat) == {}


async def test_a_thread_goes_with_its_channel_but_a_channel_outlives_its_category(chat):
    kept = chat.say("hello")
    await chat.store()
    await chat.writer.delete_channel(CATEGORY)
    await chat.writer.delete_channel(HELP)
    await chat.writer.put_channels([Channel(50, SERVER, "late", ChannelKind.THREAD, HELP)])
    chat.say("too late", 50)
    await chat.store()
    assert set(await stored(chat, await chat.reader.everything())) == {kept}


async def test_an_opt_out_outlasts_its_servers_erasure(chat):
    await chat.rules.opt_out(SERVER, BEN.id)
    await chat.writer.erase_server(SERVER)
    await chat.furnish()
    kept = chat.say("hello")
    chat.say("hello", by=BEN)
    await chat.store()
    assert set(await stored(chat)) == {kept}
    assert await chat.rules.opted_out(SERVER, BEN.id)


async def test_a_full_reading_deletes_only_what_it_should_have_listed(chat):
    below, first, _missing = chat.say("a"), chat.say("b"), chat.say("c")
    elsewhere, arrived_meanwhile = chat.say("d", HELP), chat.say("e", seen_at=NOW)
    last, above = chat.say("f"), chat.say("g")
    await chat.store()
    assert await chat.writer.delete_missing(GENERAL, first, last, [first, last], NOW - DAY) == 1
    await chat.writer.put_messages(chat.messages.values())
    assert set(await stored(chat)) == {below, first, elsewhere, arrived_meanwhile, last, above}


async def test_an_author_can_turn_out_to_be_a_bot(chat):
    key = chat.say("lantern", by=BEN)
    await chat.settle()
    await chat.writer.set_bot(SERVER, BEN.id, True)
    assert await chat.find("lantern") == await chat.reader.members(OPERATOR, "ben") == []
    await chat.writer.set_bot(SERVER, BEN.id, False)
    await chat.settle()
    assert await chat.find("lantern") == [key]
    assert ids(await chat.reader.members(OPERATOR, "ben")) == [BEN.id]

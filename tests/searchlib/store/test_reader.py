"""Context, Recent and Lookup."""

from dataclasses import replace
from datetime import timedelta

import pytest

from searchlib import Author, Channel, ChannelKind, Filters, Matches, Scope
from searchlib.store import directory
from searchlib.store.visible import WIDE
from tests.searchlib.chat import (
    ANA,
    BEN,
    CLEO,
    ELSEWHERE,
    EVERYTHING,
    GENERAL,
    HELP,
    NOW,
    OTHER_SERVER,
    POST,
    PUBLIC,
    ROBOT,
    SECRET,
    SERVER,
    START,
    ids,
    only,
)

NO_SCOPE = Scope(frozenset())
HUGE = 2**70


async def test_context_has_five_on_each_side_and_at_most_ten(chat):
    keys = []
    for number in range(25):
        keys.append(chat.say(f"line {number}"))
        chat.say("aside", HELP)
    await chat.store()
    for options, size in (
        ({}, 5),
        ({"before": 99, "after": 99}, 10),
        ({"before": -1, "after": 0}, 0),
    ):
        found = await chat.reader.context(PUBLIC, keys[12], **options)
        assert found.centre.id == keys[12]
        assert (ids(found.before), ids(found.after)) == (keys[12 - size : 12], keys[13 : 13 + size])


async def test_context_leaves_out_bots_but_may_centre_on_one(chat):
    first = chat.say("one")
    chat.say("beep", by=ROBOT)
    centre = chat.say("boop", by=ROBOT)
    chat.say("beep", by=ROBOT, reply_to=centre)
    last = chat.say("two")
    await chat.store()
    found = await chat.reader.context(PUBLIC, centre, before=1, after=1)
    assert (ids(found.before), ids(found.after), found.replies) == ([first], [last], ())


async def test_context_lists_replies_and_links_from_within_the_scope(chat):
    parent = chat.say("question")
    centre = chat.say("answer", reply_to=parent)
    link = f"https://discord.com/channels/{SERVER}/{GENERAL}/{centre}"
    reply = chat.say("thanks", reply_to=centre)
    linking = [chat.say(f"see <{link}>", HELP), chat.say(link.replace("discord", "ptb.discordapp"))]
    unlinked = chat.say(f"see {link}")
    for text in (f"`{link}`", f"```\n{link}\n```", f"{link}0"):
        chat.say(text)
    crossposted = chat.say(link, SECRET, reply_to=centre)
    await chat.edit(unlinked, "see above")
    found = await chat.reader.context(PUBLIC, centre)
    assert (found.replied_to.id, ids(found.replies)) == (parent, [reply])
    assert (ids(found.backlinks), found.cut) == (linking, False)
    assert (await chat.reader.context(only(SECRET), crossposted)).replied_to is None


async def test_context_says_when_there_are_more_replies(chat):
    centre = chat.say("poll")
    replies = [chat.say("yes", reply_to=centre) for _ in range(11)]
    await chat.store()
    found = await chat.reader.context(PUBLIC, centre)
    assert (ids(found.replies), found.cut) == (replies[:10], True)


async def test_context_gives_the_whole_text_in_pages(chat):
    text = " ".join(map(str, range(2500)))
    key = chat.say(text)
    await chat.store()
    found = await chat.reader.context(PUBLIC, key)
    assert (found.centre.text, found.pages) == (text[:500] + "…", 3)
    pages = [(await chat.reader.context(PUBLIC, key, page=page)).centre.text for page in (1, 2, 3)]
    assert "".join(page.strip("…") for page in pages) == text


async def test_a_period_binds_all_of_a_context(chat):
    early = chat.say("early")
    centre, late = chat.say("centre", reply_to=early), chat.say("late")
    await chat.store()
    period = Filters(after=chat.messages[centre].sent_at, before=chat.messages[late].sent_at)
    found = await chat.reader.context(PUBLIC, centre, filters=period)
    assert (found.before, found.after, found.replied_to) == ((), (), None)
    assert await chat.reader.context(PUBLIC, early, filters=period) is None


async def test_hidden_deleted_and_unknown_messages_get_the_same_reply(chat):
    hidden, deleted, shown = chat.say("a", SECRET), chat.say("b"), chat.say("c")
    unconfirmed, also_shown = chat.say("d", confirmed=False), chat.say("e")
    await chat.store()
    await chat.writer.delete_messages([deleted])
    missing = [hidden, deleted, unconfirmed, 5, -1, HUGE]
    for key in missing:
        assert await chat.reader.context(PUBLIC, key) is None
        assert not await chat.writer.set_outdated(PUBLIC, key, True)
    found = await chat.reader.messages(PUBLIC, [also_shown, *missing, shown])
    assert ids(found) == [also_shown, shown]


async def test_an_empty_scope_reads_nothing(chat):
    key = chat.say("hello")
    await chat.store()
    assert await chat.reader.context(NO_SCOPE, key) is None
    assert (await chat.reader.recent(NO_SCOPE)).messages == ()
    assert await chat.reader.lookup(NO_SCOPE, "a") == Matches((), (), cut=False)
    assert await chat.reader.tags(NO_SCOPE) == []


async def test_recent_is_clamped_and_one_extra_row_says_that_it_goes_on(chat):
    newest = [chat.say("line") for _ in range(3002)][::-1]
    await chat.store()
    cases = [({}, 20), ({"limit": 0}, 1), ({"limit": 500}, 100)]
    for options, size in [*cases, ({"limit": 9999, "max_limit": 9999}, 3000)]:
        listing = await chat.reader.recent(PUBLIC, **options)
        assert (ids(listing.messages), listing.next.id) == (newest[:size], newest[size])


async def test_recent_pages_through_messages_sent_at_one_instant(chat):
    keys = [chat.say("line", (GENERAL, HELP)[n % 2], after=timedelta(0)) for n in range(6)]
    await chat.store()
    for oldest_first, wanted in ((True, keys), (False, keys[::-1])):
        first = await chat.reader.recent(PUBLIC, limit=3, oldest_first=oldest_first)
        rest = await chat.reader.recent(
            PUBLIC, limit=3, oldest_first=oldest_first, start=first.next
        )
        assert (ids(first.messages + rest.messages), rest.next) == (wanted, None)


async def test_recent_finds_mentions_of_and_replies_to_a_member(chat):
    own = chat.say("hello", by=BEN)
    mention = chat.say("@Ben look", mentions=(CLEO.id, BEN.id))
    reply = chat.say("hi", reply_to=own)
    chat.say("@Cleo", mentions=(CLEO.id,), reply_to=mention)
    await chat.store()
    assert ids((await chat.reader.recent(PUBLIC, mentioning=BEN.id)).messages) == [mention]
    assert ids((await chat.reader.recent(PUBLIC, replying_to=BEN.id)).messages) == [reply]
    for nobody in ({"mentioning": HUGE}, {"replying_to": HUGE}):
        assert (await chat.reader.recent(PUBLIC, **nobody)).messages == ()


async def test_lookup_puts_exact_names_first_and_channels_above_threads(chat):
    await chat.writer.put_channels(
        [
            Channel(30, SERVER, "Help", ChannelKind.THREAD, GENERAL),
            Channel(31, SERVER, "self-help-books"),
            Channel(32, SERVER, "hidden-help"),
        ]
    )
    for channel in (31, 31, 31, 30, 30):
        chat.say("busy", channel)
    await chat.store()
    found = await chat.reader.lookup(only(HELP, 30, 31), "#HELP")
    assert ids(found.channels) == [HELP, 30, 31]


async def test_lookup_describes_channels_and_threads(chat):
    chat.say("one", POST)
    last = chat.say("two", POST)
    chat.say("not confirmed", POST, confirmed=False)
    await chat.store()
    [post] = (await chat.reader.lookup(PUBLIC, "dark")).channels
    assert (post.tags, post.messages) == (("Solved",), 2)
    assert post.last_activity == chat.messages[last].sent_at
    assert (await chat.reader.lookup(PUBLIC, "gener")).channels[0].topic == "Anything goes"
    assert await chat.reader.tags(PUBLIC, "sol") == ["Solved"]


async def test_lookup_orders_members_by_their_activity_in_the_scope_and_skips_bots(chat):
    exact, busy, quiet = Author(21, "Жан"), Author(22, "Жанна"), Author(23, "Жаннета")
    for author in (exact, busy, busy, busy, quiet, quiet, Author(24, "Жанбот", bot=True)):
        chat.say("hello", by=author)
    for author in (quiet, quiet, Author(25, "Жанр")):
        chat.say("hello", SECRET, author)
    await chat.store()
    found = (await chat.reader.lookup(PUBLIC, "жан")).members
    assert [(each.id, each.messages) for each in found] == [(21, 1), (22, 3), (23, 2)]


async def test_lookup_shows_the_latest_name_that_the_scope_has_seen(chat):
    chat.say("one", HELP, seen_at=START)
    chat.say("two", by=replace(ANA, name="Ana Reis"), seen_at=START + timedelta(1))
    chat.say("three", ELSEWHERE, replace(ANA, name="Ana Incognito"), seen_at=NOW)
    await chat.store()

    async def names(scope, text):
        return [each.name for each in (await chat.reader.lookup(scope, text)).members]

    assert await names(PUBLIC, "ana") == await names(PUBLIC, "@alima") == ["Ana Reis"]
    assert await names(PUBLIC, "incognito") == []
    await chat.writer.rename_author(SERVER, replace(ANA, name="Ana Sousa"), NOW)
    await chat.writer.rename_author(SERVER, replace(ANA, name="Ana Earlier"), START)
    assert await names(PUBLIC, "ana") == ["Ana Sousa"]
    assert await names(only(ELSEWHERE), "ana") == ["Ana Incognito"]


@pytest.mark.parametrize("many", [1, 3, 100])
@pytest.mark.parametrize("padding", [0, WIDE])
async def test_members_are_the_same_however_many_match_and_however_wide_the_scope(
    chat, monkeypatch, many, padding
):
    monkeypatch.setattr(directory, "_MANY", many)
    scope = only(GENERAL, HELP, *range(10**6, 10**6 + padding))
    renamed, exact, busy = Author(21, "Kimberly"), Author(22, "Q", "kim"), Author(23, "Kimi")
    chat.say("hello", HELP, renamed, seen_at=START)
    for author in (*[replace(renamed, name="Zed")] * 2, exact, busy, busy, *[BEN] * 4):
        chat.say("hello", GENERAL, author, seen_at=NOW)
    for author in (*[replace(busy, name="Kim")] * 5, replace(BEN, name="Kimball")):
        chat.say("hello", SECRET, author, seen_at=NOW)
    chat.say("hello", by=Author(24, "Kimbot", bot=True))
    chat.say("hello", by=Author(25, "Kimura"), confirmed=False)
    await chat.store()

    async def found(text, limit=10):
        members = await chat.reader.members(scope, text, limit)
        return [(each.name, each.messages) for each in members]

    assert await found("KIM") == [("Q", 1), ("Zed", 3), ("Kimi", 2)]
    assert await found("KIM", 2) == [("Q", 1), ("Zed", 3)]
    assert await found("") == [("Ben", 4), ("Zed", 3), ("Kimi", 2), ("Q", 1)]
    assert await found("kimball") == []


async def test_a_thread_that_may_not_be_named_takes_no_place_in_a_list(chat):
    await chat.writer.put_channels(
        Channel(key, SERVER, "plan", ChannelKind.THREAD, GENERAL) for key in (30, 31, 32, 33)
    )
    chat.say("a copy", 30, confirmed=False)
    chat.say("hello", 33)
    await chat.store()
    assert ids(await chat.reader.channels(only(30, 31, 32, 33), "plan", 2)) == [33, 31]


async def test_lookup_gives_at_most_ten_and_takes_wildcards_literally(chat):
    for number in range(12):
        chat.say("hello", by=Author(100 + number, f"helper {number}"))
    await chat.store()
    found = await chat.reader.lookup(PUBLIC, "hel", limit=99)
    assert (ids(found.channels), len(found.members), found.cut) == ([HELP], 9, True)
    for text in ("", " ", "%", "h_l", "\\", "\0", "#"):
        assert await chat.reader.lookup(PUBLIC, text) == Matches((), (), cut=False), text


async def test_the_operators_scope_is_every_channel_that_is_not_excluded(chat):
    await chat.rules.exclude(SECRET)
    assert await chat.reader.everything() == Scope(EVERYTHING.channel_ids - {SECRET}, True)
    assert (await chat.reader.everything(OTHER_SERVER)).channel_ids == {ELSEWHERE}

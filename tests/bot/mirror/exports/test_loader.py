import asyncio
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import permutations

import pytest

from bot.mirror.exports import loader
from bot.mirror.exports.loader import Loader, Report
from searchlib import Author, Channel, ChannelKind, Message, Query, Scope, Server
from tests.fakes.exports import (
    CATEGORY,
    GENERAL,
    SERVER,
    START,
    export,
    message,
    thread,
    user,
    write,
)

EDITED = "2025-03-05T00:00:00+00:00"


@pytest.fixture
def load(library, tmp_path):
    async def load(*documents):
        paths = [write(tmp_path / f"{n}.json", each) for n, each in enumerate(documents)]
        importing = Loader(pytest.fail)
        return await importing.load(
            library, importing.survey(paths, library.clock()), lambda _: None
        )

    return load


async def stored(library):
    listing = await library.reader.recent(await library.reader.everything(), oldest_first=True)
    return [
        (each.id, each.channel, each.author, each.text, each.pinned) for each in listing.messages
    ]


async def test_batches_span_files_and_everything_is_findable_on_return(library, load, monkeypatch):
    monkeypatch.setattr(loader, "BATCH_MESSAGES", 4)
    files = [
        export([message(10 * channel + n, f"marrow {n}") for n in range(3)], channel_id=channel)
        for channel in range(1, 6)
    ]
    files.append(export([message(1, "Joined the server.", type="GuildMemberJoin")]))
    skipped = {"type GuildMemberJoin": 1}
    assert await load(*files) == Report(6, 15, changed=15, skipped=skipped)
    answer = await library.search(await library.reader.everything(), Query(("marrow",), limit=15))
    assert len(answer.hits) == 15
    assert await load(*files) == Report(6, 15, changed=0, skipped=skipped)


@pytest.mark.parametrize("dated", [True, False])
async def test_the_order_of_files_makes_no_difference(library, load, dated, monkeypatch):
    monkeypatch.setattr(library, "sync", partial(asyncio.sleep, 0))  # The store alone is compared.
    renamed = user(nickname="Ana B")
    older = export(
        [message(1, "sow in May"), message(2, "rota", isPinned=True), message(3, "starter")],
        exported_at="2025-03-02T00:00:00Z" if dated else None,
        name="old-name",
    )
    newer = export(
        [
            message(1, "sow in June", timestampEdited=EDITED, author=renamed),
            message(2, "rota", author=renamed),
            message(3, "starter", author=renamed),
        ],
        exported_at="2025-04-01T00:00:00Z" if dated else None,
    )
    grown = thread(
        [message(3, "starter"), message(4, "in the thread")],
        thread_id=3,
        parent="a stale name",
        exported_at="2025-05-01T00:00:00Z",
    )
    for order in permutations([older, newer, grown]):
        await library.writer.erase_server(SERVER)
        for document in order:
            await load(document)
        assert await stored(library) == [
            (1, "general", "Ana B", "sow in June", False),
            (2, "general", "Ana B", "rota", False),
            (3, "general", "Ana B", "starter", False),
            (4, "a thread", "ana", "in the thread", False),
        ]


async def test_an_edit_that_left_nothing_removes_the_earlier_words(library, load):
    await load(export([message(1, "", timestampEdited=EDITED)]), export([message(1, "oops")]))
    assert [text for _, _, _, text, _ in await stored(library)] == [""]


async def test_an_export_undoes_nothing_that_discord_or_a_member_decided(library, load):
    await library.writer.put_servers([Server(SERVER, "Allotments")])
    await library.writer.put_channels(
        [Channel(GENERAL, SERVER, "live", tags=("x",), seen_at=START)]
    )
    live = Message(1, GENERAL, Author(7, "ana"), "from Discord", START + timedelta(minutes=1))
    await library.writer.put_messages([live])
    await library.writer.delete_messages([2])
    await library.rules.opt_out(SERVER, 8)

    messages = [
        message(1, "exported"),
        message(2, "deleted"),
        message(3, "x", author=user("bo", 8)),
    ]
    await load(export([*messages, message(4, "new")], exported_at="2025-06-01T00:00:00Z"))

    assert [row[:2] + row[3:4] for row in await stored(library)] == [
        (1, "live", "from Discord"),
        (4, "live", "new"),
    ]
    in_discord = replace(await library.reader.everything(), unconfirmed=False)
    assert [each.id for each in await library.reader.messages(in_discord, [1, 4])] == [1]


async def test_an_imported_threads_title_is_hidden_until_discord_confirms_a_message(library, load):
    async def titles(scope):
        return [each.name for each in await library.reader.channels(scope, "thread")]

    await load(thread([message(41, "since deleted")], 40))
    operator = await library.reader.everything()
    in_discord = replace(operator, unconfirmed=False)
    assert (await titles(operator), await titles(in_discord)) == (["a thread"], [])
    [imported] = await library.reader.messages(operator, [41])
    await library.writer.put_channels([Channel(50, imported.server_id, "lobby")])
    await library.writer.put_messages([Message(51, 50, Author(7, "ana"), "see <#40>", START)])
    [mention] = await library.reader.messages(Scope(frozenset({40, 50})), [51])
    assert mention.text == "see #unknown"
    await library.writer.put_messages([Message(42, 40, Author(7, "ana"), "still here", START)])
    assert await titles(in_discord) == ["a thread"]


async def test_an_excluded_category_covers_a_thread_whose_file_comes_first(library, load):
    await library.rules.exclude(CATEGORY)
    report = await load(thread([message(41, "hidden")], 40), export([message(1, "hidden")]))
    assert (report.changed, await stored(library)) == (0, [])


FORUM, ELSEWHERE = 31, 21
POST = thread([message(41, "in doubt")], 40, FORUM, "help")


def before_2_27(document):
    del document["channel"]["categoryId"]
    return document


@pytest.fixture
def attempt(library, tmp_path):
    """Import, and return the texts that are stored and the problems."""

    async def attempt(*documents, not_excluded=()):
        paths = [write(tmp_path / f"{n}.json", each) for n, each in enumerate(documents)]
        problems = []
        importing = Loader(problems.append)
        exports = importing.survey(paths, library.clock())
        await importing.load(library, exports, lambda _: None, not_excluded)
        return [text for _, _, _, text, _ in await stored(library)], problems

    return attempt


@pytest.mark.parametrize(
    "document",
    [
        POST,
        thread([message(41, "in doubt")], 40, FORUM, parent=None),
        before_2_27(export([message(41, "in doubt")], FORUM)),
        thread([message(41, "in doubt")], FORUM, categoryId=None),
    ],
    ids=["post", "unnamed parent", "old exporter", "thread of nothing"],
)
@pytest.mark.parametrize("category_is_known", [False, True])
async def test_what_may_be_in_an_excluded_category_is_left_out_with_a_line(
    library, attempt, document, category_is_known
):
    await library.rules.exclude(CATEGORY)
    others = [export([])] if category_is_known else []
    texts, [problem] = await attempt(document, *others)
    assert texts == []
    assert f"`--not-excluded {FORUM}`" in problem
    assert await library.database.rows("SELECT FROM channels WHERE thread") == []
    assert await attempt(document, not_excluded=[FORUM]) == (["in doubt"], [])


async def test_an_earlier_imports_guess_does_not_place_a_forum(library, attempt):
    await attempt(thread([message(51, "earlier")], 50, FORUM, "help"))
    await library.rules.exclude(CATEGORY)
    texts, problems = await attempt(POST)
    assert (texts, len(problems)) == (["earlier"], 1)


@pytest.mark.parametrize("told_by", ["discord", "an earlier import", "a later file"])
@pytest.mark.parametrize("category", [CATEGORY, ELSEWHERE, None])
async def test_a_known_place_decides(library, attempt, told_by, category):
    await library.rules.exclude(CATEGORY)
    own, documents = export([], FORUM, categoryId=category), [POST]
    if told_by == "discord":
        await library.writer.put_servers([Server(SERVER, "Allotments")])
        forum = Channel(FORUM, SERVER, "help", ChannelKind.FORUM, category, seen_at=START)
        await library.writer.put_channels([forum])
    elif told_by == "an earlier import":
        await attempt(own)
    else:
        documents.append(own)
    expected = [] if category == CATEGORY else ["in doubt"]
    assert await attempt(*documents) == (expected, [])
    assert await attempt(POST, not_excluded=[FORUM]) == (expected, [])


async def test_a_file_that_names_no_category_lifts_no_exclusion(library, attempt):
    await library.rules.exclude(CATEGORY)
    await attempt(export([message(1, "hidden")]))
    assert await attempt(before_2_27(export([message(2, "hidden, and newer")]))) == ([], [])


async def test_an_exclusion_that_cannot_hold_the_forum_raises_no_doubt(library, attempt):
    await library.rules.exclude(GENERAL)
    await library.rules.exclude(ELSEWHERE)
    other_server = export([], 32, server_id=11, categoryId=ELSEWHERE)
    assert await attempt(POST, export([]), other_server) == (["in doubt"], [])

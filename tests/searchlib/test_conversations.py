import random
from datetime import timedelta

import pytest

from searchlib import Author, Channel, ChannelKind, Filters, Scope, conversations_in
from searchlib.conversations.division import SHORT_THREAD
from tests.tools.history import (
    BO,
    GENERAL,
    HELP,
    PUBLIC,
    SERVER,
    STAFF,
    START,
    THREAD,
    message,
    result,
    store,
)


def said(*rows, **shared):
    """Rows of the minute, the author, the text and any other fields. Ids count from 1."""
    authors = {}
    return [
        result(
            number,
            text,
            author=author,
            author_id=authors.setdefault(author, len(authors) + 1),
            sent_at=START + timedelta(minutes=minute),
            **shared | dict(*fields),
        )
        for number, (minute, author, text, *fields) in enumerate(rows, 1)
    ]


def divided(messages):
    return [[each.id for each in found.messages] for found in conversations_in(messages)]


def test_interleaved_conversations_follow_names():
    assert divided(
        said(
            (0, "Ada", "My printer only makes blank pages, any idea why?"),
            (0, "Bo", "Ada: is there ink in it?"),
            (1, "Cy", "Does anyone know which port the proxy listens on?"),
            (1, "Ada", "a new cartridge"),
            (2, "Di", "Cy: 3128 unless you changed it"),
            (2, "Bo", "Ada: pull the tape off it"),
            (3, "Cy", "thanks"),
        )
    ) == [[1, 2, 4, 6], [3, 5, 7]]


def test_mentions_and_replies_need_no_spaces_or_english():
    assert divided(
        said(
            (0, "花子", "プリンターが白紙しか出しません。なぜですか？"),
            (0, "太郎", "@花子インクはありますか？", {"mentions": (1,)}),
            (1, "次郎", "プロキシのポート番号を知っている人はいますか？"),
            (2, "三郎", "3128番です", {"reply_to": 3}),
            (2, "四郎", "@花子テープを剥がしてください", {"mentions": (1,)}),
        )
    ) == [[1, 2, 5], [3, 4]]


def test_a_pause_ends_a_conversation_unless_a_question_is_waiting_or_someone_replies():
    assert divided(
        said(
            (0, "Ada", "Wie setze ich mein Passwort zurück?"),
            (5, "Bo", "gleiche Frage"),
            (180, "Cy", "Unter Einstellungen, Konto, dann ganz unten"),
            (400, "Di", "Morgen ist übrigens das Treffen im Park"),
            (90_000, "Cy", "Das steht jetzt unter Sicherheit", {"reply_to": 3}),
        )
    ) == [[1, 2, 3, 5], [4]]


def test_a_short_thread_is_one_conversation_and_a_long_one_is_like_a_channel():
    days = [(day * 1440, "Ada", "news") for day in range(SHORT_THREAD + 1)]
    assert len(divided(said(*days[:-1], thread=True))) == 1
    assert len(divided(said(*days, thread=True))) == len(days)


@pytest.mark.parametrize("seed", range(20))
def test_every_message_is_in_one_conversation_of_its_own_channel_whatever_the_order(seed):
    chance = random.Random(seed)
    texts = ["", "ok", "Ada: no", "bo, is that the same thing as before?", "@Cy `x`"]
    rows = [
        (
            at * chance.choice([0, 1, 40, 2000]),  # a clock may run backwards
            chance.choice(["Ada", "Bo", "Cy", "Di", "Ed", ""]),
            chance.choice(texts),
            {"reply_to": chance.choice([None, None, at + 1, chance.randrange(99)])}
            | {"channel_id": chance.choice([GENERAL, HELP])},
        )
        for at in range(60)
    ]
    messages = said(*rows)
    found = conversations_in(chance.sample(messages, len(messages)))
    assert found == conversations_in(messages)
    assert sorted(each.id for one in found for each in one.messages) == list(range(1, 61))
    for one in found:
        assert len({each.channel_id for each in one.messages}) == 1
        assert all(0 < each <= 1 for each in one.certainties(one.last_word).values())


@pytest.mark.parametrize(
    "texts",
    [
        (
            "The build dies with error 42, why?",
            "same here",
            "what OS?",
            "Debian",
            "clear the cache",
        ),
        ("构建失败，错误42，为什么？", "我也是", "什么系统？", "Debian", "清除缓存再试"),
    ],
)
def test_the_resolution_is_neither_an_echo_nor_a_question_back(texts):
    authors = ["Ada", "Bo", "Cy", "Ada", "Cy"]
    [found] = conversations_in(said(*zip(range(5), authors, texts, strict=True)))
    assert (found.opener.id, found.resolution().id) == (1, 5)


async def test_conversations_are_read_in_a_batch_and_within_the_scope(library):
    filler = [message(n * 100, "another day") for n in range(10, 10 + 2 * SHORT_THREAD)]
    await store(
        library,
        message(1, "Where is the key?"),
        message(2, "Under the mat", author=BO),
        message(3, "beep", author=Author(9, "Robot", bot=True)),
        message(4, "Not under the mat", STAFF, reply_to=2),
        *filler,
        message(99_000, "It is in the shed now", author=BO, reply_to=2),
    )

    async def read(ids, *filters):
        found = await library.reader.conversations(PUBLIC, ids, *filters)
        return {key: [each.id for each in one.messages] for key, one in found.items()}

    whole = [1, 2, 99_000]
    assert await read([2, 1, 4, 5, 1000]) == {2: whole, 1: whole, 1000: [1000]}
    assert await read([99_000]) == {99_000: [2, 99_000]}
    assert await read([1], Filters(bots=True, before=filler[0].sent_at)) == {1: [1, 2, 3]}
    assert await read([1], Filters(frozenset({HELP}))) == await read([]) == {}


async def test_a_conversation_that_was_not_read_to_its_end_says_so(library):
    await store(library, *(message(n, "and so on") for n in range(1, 100)))
    for ids, goes_on in (([1], True), ([90], False), ([1, 40, 80], False)):
        assert (await library.reader.conversations(PUBLIC, ids))[ids[0]].goes_on is goes_on


async def test_a_thread_is_placed_in_its_channel_only_for_a_reader_of_that_channel(library):
    await store(library, message(1, "hello", THREAD))
    await library.writer.put_channels([Channel(20, SERVER, "lost", ChannelKind.THREAD, 21)])
    await library.writer.put_messages([message(2, "hello", 20)])

    async def places(*channel_ids):
        found = await library.reader.messages(Scope(frozenset(channel_ids)), [1, 2])
        return [(each.place, each.parent_id) for each in found]

    assert await places(THREAD, HELP) == [("#help › help with builds", HELP)]
    assert await places(THREAD, 20, 21) == [("#help with builds", None), ("#lost", None)]


async def test_the_message_that_started_a_thread_belongs_with_it(library):
    await store(
        library,
        message(THREAD - 1, "Morning", HELP, BO),
        message(THREAD, "Why is the build red?", HELP),
        message(900, "A flaky test", THREAD, BO),
    )
    for scope, given, expected in (
        (PUBLIC, THREAD, [THREAD, 900]),
        (PUBLIC, 900, [THREAD, 900]),
        (Scope(frozenset({THREAD})), 900, [900]),
        (Scope(frozenset({HELP})), THREAD, [THREAD - 1, THREAD]),
    ):
        found = await library.reader.conversations(scope, [given])
        assert [each.id for each in found[given].messages] == expected

"""Seeded runs of odd queries and random histories. SEARCH_TEST_SEEDS=100 makes them longer."""

import os
import random
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from searchlib import Author, Filters, Mode, Scope, matched_spans
from tests.searchlib.chat import (
    APART,
    BEN,
    CHANNELS,
    ELSEWHERE,
    EVERYTHING,
    GENERAL,
    HELP,
    NOW,
    POST,
    PUBLIC,
    ROBOT,
    SECRET,
    SERVER,
    SOON,
    THREAD,
)

SEEDS = range(int(os.environ.get("SEARCH_TEST_SEEDS", "1")))
PIECES = [
    *"\"“”`'’-+#@:()[]{}*?~^\\/%_.,|&!<>=$;\n\t\0",
    *[" "] * 20,
    *["or", "OR", "AND", " -", ' -"', "the", "to be", "s", "'s", "ana", "Ben's", "#help", "<#12>"],
    *["kite", "kites", "kiet", "C++", "c#", "node.js", "E023", "1.2", "-45", "a" * 70, "9" * 25],
    *["in May", "31 feb", "2026-13-01", "last week", "0 jan 1900", "https://example.org/a?b=c"],
    *["北京", "京", "서울", "ｶﾞ", "ก่", "й", "İ", "ß", "ﬃ", "½", "ﷺ", "™", "\u0301", "\u200d"],
    *["🎉", "🇵🇹", "1\ufe0f\u20e3", "\ud800", "\u202e", "\u00a0", "\u3000", "\x1c", "\U0010ffff"],
]
ODD_FILTERS = [
    *[Filters()] * 6,
    Filters(frozenset({GENERAL, 2**70, -1}), bots=True),
    Filters(author_ids=frozenset({BEN.id, 2**70, -1})),
    Filters(after=datetime.min.replace(tzinfo=UTC), before=datetime.max.replace(tzinfo=UTC)),
    Filters(after=NOW, before=NOW - APART),
    Filters(tag="\0%\ud800"),
]


def odd_text(generator, most):
    pieces = generator.choices(PIECES, k=generator.randint(0, most))
    pieces.insert(0, chr(generator.randrange(0x3000)) * generator.randint(0, 1))
    text = "".join(pieces)
    while len(text.encode(errors="replace")) > 400:
        text = text[:-10]
    return text


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_query_is_an_error(hybrid, seed):
    generator = random.Random(seed)
    for _ in range(60):
        text = odd_text(generator, generator.choice([5, 200])) * generator.choice([1, 1, 4])
        author = generator.choice([BEN, Author(5, odd_text(generator, 4), odd_text(generator, 2))])
        hybrid.say(text, generator.choice([GENERAL, THREAD]), author, SOON)
    for _ in range(150):
        count = generator.choice([1, 1, 1, 5])
        phrasings = [odd_text(generator, generator.choice([2, 6, 60])) for _ in range(count)]
        mode = generator.choice(list(Mode))
        answer = await hybrid.search(
            *phrasings,
            mode=mode,
            filters=generator.choice(ODD_FILTERS),
            newest_first=mode is not Mode.SEMANTIC and generator.random() < 0.1,
            prefer_recent=generator.random() < 0.2,
            top_up=generator.random() < 0.8,
            top_up_newest=generator.choice([None, None, 3]),
        )
        assert (answer.coverage.complete, answer.degraded) == (True, None), phrasings
        for hit in answer.hits[:2]:
            spans = matched_spans(hit.message.text, phrasings)
            assert all(0 <= start < end <= len(hit.message.text) for start, end in spans)
        if count > 1:
            await hybrid.reader.lookup(PUBLIC, phrasings[0])


ROOMS = [GENERAL, HELP, SECRET, THREAD, POST, ELSEWHERE]
TOPICS = ["kite", "drum", "lantern", "ferry", "E023_CODE", "北京"]


class History:
    """Random activity. Each version of a text has a mark of its own, and so has each name."""

    def __init__(self, chat, generator):
        self.chat, self.generator = chat, generator
        self.live, self.versions = set(), 0

    def text(self):
        self.versions += 1
        words = self.generator.choices(TOPICS, k=2)
        if self.chat.messages:
            key = self.generator.choice(list(self.chat.messages))
            words.append(self.generator.choice(["", f"https://discord.com/channels/1/1/{key}"]))
        return " ".join([f"mark{self.versions}x", *words, f"<#{self.generator.choice(ROOMS)}>"])

    def talk(self, count):
        for _ in range(count):
            room, person = self.generator.choice(ROOMS), self.generator.randint(1, 3)
            key = self.chat.say(
                self.text(),
                room,
                self.generator.choice(
                    [Author(person, f"person{person} of room{room}x")] * 5 + [ROBOT]
                ),
                self.generator.choice([SOON, SOON, APART]),
                reply_to=self.generator.choice([None, *list(self.chat.messages)[-3:]]),
                confirmed=self.generator.random() < 0.9,
            )
            self.live.add(key)

    async def take_back(self):
        chat, keys = self.chat, self.generator.sample(sorted(self.live), 12)
        for key in keys[:6]:
            await chat.edit(key, self.text())
        await chat.writer.delete_messages(keys[6:])
        self.live -= set(keys[6:])
        room, person = self.generator.choice([HELP, SECRET, POST]), self.generator.randint(1, 3)
        erased = [chat.messages[key] for key in self.live]
        if self.generator.random() < 0.5:
            await chat.rules.exclude(room)
            await chat.rules.include(room)
            self.live -= {each.id for each in erased if each.channel_id == room}
        else:
            await chat.rules.opt_out(SERVER, person)
            await chat.rules.opt_in(SERVER, person)
            here = [each for each in erased if each.channel_id != ELSEWHERE]
            self.live -= {each.id for each in here if each.author.id == person}

    def visible(self, scope):
        messages = [self.chat.messages[key] for key in self.live]
        return [
            each
            for each in messages
            if each.channel_id in scope.channel_ids and (each.confirmed or scope.unconfirmed)
        ]


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_operation_shows_what_is_hidden_or_erased_even_from_a_stale_index(hybrid, seed):
    generator = random.Random(seed)
    named = [replace(each, name=f"room{each.id}x", seen_at=NOW) for each in CHANNELS]
    await hybrid.writer.put_channels(named)
    history, shown = History(hybrid, generator), 0
    for _ in range(3):
        history.talk(70)
        await hybrid.settle()
        await history.take_back()
        for _ in range(12):
            rooms = generator.sample(sorted(EVERYTHING.channel_ids), generator.randint(1, 6))
            scope = Scope(frozenset(rooms), unconfirmed=generator.random() < 0.3)
            visible = history.visible(scope)
            allowed = {each.text.split()[0] for each in visible} | {f"room{key}x" for key in rooms}
            filters = Filters(generator.choice([None, frozenset(generator.sample(ROOMS, 3))]))
            mark = f"mark{generator.randint(1, history.versions)}x"
            phrasings = [mark, generator.choice([*TOPICS, "lanturn", "023", "person1 kite"])]
            answer = await hybrid.search(
                *phrasings,
                scope=scope,
                filters=filters,
                mode=generator.choice(list(Mode)),
                context=3,
            )
            centre = generator.choice(list(hybrid.messages))
            context = await hybrid.reader.context(scope, centre)
            replies = [
                answer.hits,
                context,
                await hybrid.reader.recent(scope, filters, replying_to=generator.choice([None, 1])),
                await hybrid.reader.messages(scope, hybrid.messages),
                await hybrid.reader.lookup(scope, "room"),
            ]
            marks = set(re.findall(r"(?:mark|room)\d+x", repr(replies)))
            assert marks <= allowed
            assert bool(context) == any(each.id == centre for each in visible)
            assert all(hit.message.author_id != ROBOT.id for hit in answer.hits)
            if mark not in allowed:
                assert await hybrid.strict(mark, scope=scope) == set()
            shown += len(answer.hits)
    assert shown > 50

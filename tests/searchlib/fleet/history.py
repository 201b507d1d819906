"""A seeded history that is large enough to divide, and searches of it."""

import zlib
from datetime import timedelta
from functools import cache
from random import Random

import numpy as np

from searchlib import Filters, Mode, Query
from tests.searchlib.chat import (
    ANA,
    BEN,
    CLEO,
    GENERAL,
    HELP,
    POST,
    PUBLIC,
    ROBOT,
    SECRET,
    START,
    THREAD,
    WordEmbedder,
    only,
    until,
)

WORDS = [a + b + c for a in ("ka", "lo", "mi", "ru", "te") for b in "bdfgnprz" for c in "aeiou"]
WIDTH = 64


@cache
def _direction(word):
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=WIDTH)


class DenseEmbedder(WordEmbedder):
    """Its vectors rarely tie, like a real model's."""

    batch_size = 4096

    def vectors(self, texts):
        return np.array([sum(map(_direction, text.split())) for text in texts], np.float32)


def _words(chance, count):
    return " ".join(chance.choices(WORDS, [1 / rank for rank in range(5, 205)], k=count))


async def fill(chat, count):
    chance = Random(0)
    for _ in range(count):
        chat.say(
            _words(chance, chance.randint(2, 14)),
            *chance.choices([GENERAL, HELP, SECRET, THREAD, POST], [20, 10, 4, 1, 1]),
            *chance.choices([ANA, BEN, CLEO, ROBOT], [8, 4, 2, 1]),
            timedelta(minutes=chance.choice([1, 2, 200])),
            pinned=chance.random() < 0.05,
        )
    await chat.settle()


def searches(mode):
    """Scopes and queries that take each path through a scan."""
    chance = Random(1)
    a, b, c = WORDS[0], WORDS[3], WORDS[150]
    wide = {"mode": mode, "limit": 50, "max_limit": 200}
    several = [tuple(_words(chance, size) for size in (1, 2, 3, 5, 8)) for _ in range(4)]
    return [
        *((PUBLIC, Query(phrasings, **wide)) for phrasings in several),
        (PUBLIC, Query((a,), mode)),
        (PUBLIC, Query((f"{a} {b}",), **wide | {"limit": 200})),
        (PUBLIC, Query((f'"{a} {b}"', f"{c} or {b} -{a}"), **wide)),
        (PUBLIC, Query((f"{c}x {b}", f"what did Cleo say about {c}"), **wide)),
        (PUBLIC, Query((f"{a} {b} {c}",), top_up=False, **wide)),
        (PUBLIC, Query((f"{a} {b} {c}",), top_up_newest=30, **wide)),
        (PUBLIC, Query((a, c), newest_first=True, **wide)),
        (PUBLIC, Query(several[0], prefer_recent=True, **wide)),
        (only(THREAD), Query(several[1], **wide)),
        *(
            (PUBLIC, Query(several[2], filters=filters, **wide))
            for filters in (
                Filters(channel_ids=frozenset({HELP}), bots=True),
                Filters(author_ids=frozenset({CLEO.id}), after=START + timedelta(days=2)),
                Filters(pinned=True),
                Filters(tag="Solved"),
            )
        ),
    ]


def peers(answer):
    """Each peer that the answer names, with why it did not answer."""
    local, *others = answer.coverage.nodes
    assert (local.id, local.answered) == ("local", True)
    assert all(node.answered == (node.error is None) for node in others)
    return {node.id: node.error for node in others}


async def search_until(library, expected, scope=PUBLIC, query=None):
    """Search until the answer names just these peers."""

    async def reported():
        answer = await library.search(scope, query or Query((WORDS[0],), Mode.KEYWORD))
        return peers(answer) == expected and answer

    return await until(reported)

"""A search gives the same answer however its index came to be."""

import random
from datetime import timedelta

import numpy as np
import pytest

from searchlib import Filters, Message, Mode, Query
from searchlib.index.words import without_noise
from tests.searchlib.chat import ANA, BEN, CLEO, EVERYTHING, GENERAL, HELP, START, hit_ids

WORDS = [f"word{letter}{other}" for letter in "bcdfg" for other in "bcdfghkm"]


def some_words(chance, count):
    return " ".join(chance.choices(WORDS, [1 / rank for rank in range(3, 43)], k=count))


def history(chance):
    """Many texts tie, some have many replies, and one channel is on the edge of narrow."""
    return [
        Message(
            key,
            HELP if chance.random() < 0.15 else GENERAL,
            chance.choice([ANA, BEN, CLEO]),
            some_words(chance, 4),
            START + timedelta(minutes=10 * key),
            reply_to=chance.randrange(1, key, 20) if key > 1 and chance.random() < 0.3 else None,
        )
        for key in range(1, 1500)
    ]


async def answers(library, queries):
    found = [await library.search(EVERYTHING, query) for query in queries]
    assert all(answer.hits for answer in found)
    return [(hit_ids(answer), [hit.score for hit in answer.hits]) for answer in found]


@pytest.mark.parametrize("deleted", [0, 300])
async def test_a_rebuilt_index_answers_alike(chat, deleted):
    chance, library = random.Random(0), chat.library
    messages = history(chance)
    chance.shuffle(messages)
    for at in range(0, len(messages), 400):
        await chat.writer.put_messages(messages[at : at + 400])
        await library.sync()
    await chat.writer.delete_messages([each.id for each in messages[:deleted]])
    await library.sync()
    queries = [
        Query(
            (some_words(chance, chance.randint(1, 5)),),
            mode=Mode.KEYWORD,
            filters=Filters(channel_ids=chance.choice([None, frozenset({HELP})])),
            limit=50,
            max_limit=50,
            context=0,
        )
        for _ in range(40)
    ]
    before = await answers(library, queries)
    await library.reindex()
    assert await answers(library, queries) == before


def test_scores_that_differ_by_noise_tie_even_across_a_rounding_step():
    scores = without_noise(np.array([2.0, 1.2345001, 1.2344999, 1.2]))
    assert scores.tolist() == [2.0, 1.235, 1.235, 1.2]

"""The examples in the docstrings of `FilteredIndex.top` and of `windows`."""

from datetime import timedelta

import numpy as np
import pytest

from searchlib import Filters
from searchlib.index import words
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.windows import Windows
from tests.searchlib.chat import BEN, CLEO, GENERAL, SECRET, SOON, only


async def general_index(chat):
    await chat.settle()
    view = chat.library.follower.view
    return FilteredIndex.of(view, only(GENERAL), Filters(), np.empty(0, np.int64))


async def test_top_fetches_more_when_the_best_matches_are_out_of_scope(chat, monkeypatch):
    channels = [GENERAL] * 32 + [GENERAL, SECRET] * 164 + [SECRET] * 36 + [GENERAL] * 4
    ids = [chat.say("lantern", channel) for channel in channels]
    index = await general_index(chat)
    limits, top = [], index.view.words.top

    def recorded(query, limit, newest):
        limits.append(limit)
        return top(query, limit, newest)

    monkeypatch.setattr(index.view.words, "top", recorded)
    allowed = [key for key, channel in zip(ids, channels, strict=True) if channel == GENERAL]
    for _ in range(2):
        rows, _ = index.top(words.term("lantern"), 10, newest=True)
        assert index.view.messages.id[rows].tolist() == allowed[::-1][:10]
    assert limits == [40, 200, 20]


async def test_a_match_is_shared_with_its_conversation(chat):
    greeting = chat.say("Morning", by=BEN)
    question = chat.say("What is the wifi password?", after=SOON)
    expected = {
        greeting: 0.5,
        question: 1.0,
        chat.say("On the fridge", by=BEN, after=SOON): 0.55,
        chat.say("Morning!", by=CLEO, after=SOON, reply_to=greeting): 0.135,
        chat.say("Or ask me", by=BEN, after=SOON, reply_to=question): 0.8,
        chat.say("Thanks", after=timedelta(hours=1)): 0,
    }
    index = await general_index(chat)
    table = index.view.messages
    candidates = table.rows_of(np.array([question]))
    around = Windows(index, candidates)
    [scores] = around.by_message([candidates], np.ones(1, np.float32))
    found = dict(zip(table.id[around.targets].tolist(), scores.tolist(), strict=True))
    assert found == pytest.approx(expected)

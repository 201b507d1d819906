"""Marked answers, and posts that are tagged as solved."""

from dataclasses import replace

import pytest

from searchlib.text.tags import says_solved
from tests.searchlib.chat import CHANNELS, GENERAL, NOW, POST, PUBLIC, THREAD, only


@pytest.mark.parametrize("tag", ["Solved", "✅ SOLVED", "[resolved]", "Résolu", "Решено", "已解决"])
def test_a_tag_says_that_a_post_is_solved(tag):
    assert says_solved(["bug", tag])


@pytest.mark.parametrize("tag", ["Unsolved", "Not solved", "non résolu", "未解决", "✅", ""])
def test_other_tags_do_not(tag):
    assert not says_solved([tag])


async def test_a_marked_answer_ranks_higher_and_a_thread_has_one(chat):
    first, second, third = (chat.say(f"The kiln needs cone {n}", THREAD) for n in (4, 5, 6))
    assert await chat.find("kiln cone") == [third, second, first]
    assert not await chat.writer.set_answer(only(GENERAL), first, True)
    for marked, order in [(first, [first, third, second]), (second, [second, third, first])]:
        assert await chat.writer.set_answer(PUBLIC, marked, True)
        await chat.settle()
        assert await chat.find("kiln cone") == order


async def test_a_solved_post_ranks_higher_while_it_has_the_tag(hybrid, words):
    solved, other = hybrid.say("The kiln trips", POST), hybrid.say("The kiln stops", THREAD)
    assert await hybrid.find("kiln", mode="keyword") == [solved, other]
    embedded = len(words.documents)
    [post] = (each for each in CHANNELS if each.id == POST)
    await hybrid.writer.put_channels([replace(post, tags=(), seen_at=NOW)])
    await hybrid.settle()
    assert await hybrid.find("kiln", mode="keyword") == [other, solved]
    assert len(words.documents) == embedded

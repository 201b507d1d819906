from dataclasses import replace
from datetime import timedelta

import pytest

from bot.access.gate import Doubts, Gate
from bot.assistant.excerpts import find_excerpts
from bot.assistant.fallback import matching_conversations
from bot.assistant.models.chat import Failure
from bot.assistant.quoting import Size, choose
from searchlib import Author, Conversation, FoundBy, Hit
from tests.tools.history import ADA, BO, HELP, PUBLIC, START, THREAD, message, result, store
from tools.sources import Sources

CY = Author(104, "Cy")
DAY = 1440


async def quoted(library, question, *arguments, **options):
    findings = await find_excerpts(library, PUBLIC, [question], *arguments, **options)
    return [[each.id for each in excerpt.messages] for excerpt in findings.excerpts]


async def test_the_fix_is_quoted_and_what_is_skipped_is_marked(library):
    await store(
        library,
        message(1, "The installer stops with error E42, how do I fix it?", HELP),
        message(2, "same here", HELP, BO),
        message(3, "what OS?", HELP, CY),
        message(4, "Debian", HELP),
        message(5, "Delete the lock file in your home folder and run it again", HELP, CY),
        message(6, "thanks", HELP),
    )
    assert await quoted(library, "error E42") == [[1, 3, 4, 5, 6]]
    findings = await find_excerpts(library, PUBLIC, ["error E42"], Size(3, 2, 5000, 300))
    _, excerpt = matching_conversations(findings, Failure.NO_MODEL, Sources())
    assert excerpt.text.splitlines()[1:] == [
        "Ada: The installer stops with error E42, how do I fix it?",
        "⋯ 3 skipped",
        "Cy: Delete the lock file in your home folder and run it again",
        "⋯ 1 more",
    ]


async def test_a_thread_is_quoted_with_its_channel_and_its_last_word(library):
    talk = [
        message(n, f"Consideration number {n} about the colours", THREAD, (ADA, BO)[n % 2])
        for n in range(3, 30)
    ]
    await store(
        library,
        message(1, "Proposal: a dark mode for the next release", THREAD),
        message(2, "It is late, but we should still ship it", THREAD, BO),
        *talk,
        message(9 * DAY, "After the call we have dropped this for good", THREAD, CY),
        message(9 * DAY + 1, "ok", THREAD),
    )
    findings = await find_excerpts(library, PUBLIC, ["should we ship it?"])
    _, excerpt = matching_conversations(findings, Failure.NO_MODEL, Sources())
    assert excerpt.text.startswith("#help › help with builds (solved), ")
    assert {1, 2, 9 * DAY} <= set(excerpt.source_ids)
    assert len(excerpt.source_ids) <= 14


async def test_a_later_word_in_another_conversation_is_not_crowded_out(library):
    old = [
        message(day * DAY + n, "The wifi password is tulip", author=(ADA, BO)[n])
        for day in range(1, 8)
        for n in range(2)
    ]
    change = "Since the router was replaced at the weekend, the wifi password has been crocus"
    await store(library, *old, message(30 * DAY, change, HELP, CY))
    found = await quoted(library, "wifi password")
    assert [30 * DAY] in found
    assert len({ids[0] // DAY for ids in found}) == len(found) >= 3


@pytest.mark.parametrize(("relevance", "last"), [(0.98, 9), (0.7, 3)])
def test_the_last_place_goes_to_the_newest_conversation_if_it_is_as_relevant(relevance, last):
    messages = [result(n, "the password", sent_at=START + timedelta(days=n)) for n in range(1, 10)]
    hits = [Hit(each, FoundBy.TEXT, 1, relevance=0.7) for each in messages]
    hits[0], hits[-1] = replace(hits[0], relevance=0.99), replace(hits[-1], relevance=relevance)
    conversations = {each.id: Conversation((each,)) for each in messages}
    excerpts = choose(hits, conversations, ["password"], Size(3, 14, 5000, 300))
    assert [each.best.id for each in excerpts] == [1, 2, last]


async def test_a_conversation_that_hardly_matches_is_left_out(library):
    await store(
        library,
        message(1, "The spare projector cable is in the green drawer"),
        message(DAY, "Who left a cable on the floor?", HELP),
    )
    assert await quoted(library, "where is the spare projector cable?") == [[1]]


async def test_a_match_that_cannot_be_confirmed_does_not_read_as_nothing_found(library):
    class ConfirmsOnlyTheSearch:
        calls = 0

        async def confirm(self, scope, wanted, seconds):
            self.calls += 1
            return Doubts(unconfirmed=frozenset(wanted.message_ids if self.calls > 1 else ()))

    await store(library, message(1, "The key is under the mat"))
    findings = await find_excerpts(Gate(library, ConfirmsOnlyTheSearch()), PUBLIC, ["key"])
    [label] = matching_conversations(findings, Failure.NO_MODEL, Sources())
    assert label.text.endswith("the history could not be searched.")


async def test_a_neighbour_that_cannot_be_confirmed_is_not_quoted(library):
    class DoubtsTheAnswer:
        async def confirm(self, scope, wanted, seconds):
            return Doubts(unconfirmed=frozenset({40}).intersection(wanted.message_ids))

    await store(library, message(1, "Where is the key?"), message(40, "In the shed", author=BO))
    assert await quoted(library, "key") == [[1, 40]]
    assert await quoted(Gate(library, DoubtsTheAnswer()), "key") == [[1]]


async def test_a_marked_answer_is_quoted_and_linked_however_little_it_says(library):
    guesses = [
        message(n, f"Perhaps it is the cable, or else cause number {n}", THREAD, BO)
        for n in range(2, 9)
    ]
    await store(
        library,
        message(1, "Why does my screen flicker?", THREAD),
        *guesses,
        message(9, "60Hz", THREAD, CY),
    )
    size = Size(3, 3, 5000, 300)
    assert 9 not in (await quoted(library, "flicker", size))[0]
    await library.writer.set_answer(PUBLIC, 9, True)
    await library.sync()
    [excerpt] = (await find_excerpts(library, PUBLIC, ["flicker"], size)).excerpts
    assert excerpt.best.id == 9
    assert [each.id for each in excerpt.messages] == [1, 8, 9]


async def test_a_fix_that_comes_the_next_day_in_a_slow_channel_is_quoted(library):
    await store(
        library,
        message(1, "The installer stops with error E42 halfway through", HELP),
        message(2, "same here", HELP, BO),
        message(120, "what OS?", HELP, CY),
        message(300, "Debian", HELP),
        message(1200, "Delete the lock file in your home folder", HELP, Author(105, "Di")),
        message(2000, "The printer on the second floor has new toner", HELP, BO),
    )
    assert await quoted(library, "error E42") == [[1, 300, 1200]]


@pytest.mark.parametrize("messages", [4, 14])
async def test_a_thread_that_was_dropped_in_two_words_is_quoted_with_them(library, messages):
    await store(
        library,
        message(1, "The plugin interface is only half documented", THREAD),
        message(2, "we should still ship it", THREAD, BO),
        message(2 * DAY, "dropped, sorry", THREAD, CY),
        message(2 * DAY + 1, "```", THREAD, BO),
    )
    assert await quoted(library, "ship it", Size(3, messages, 5000, 300)) == [[1, 2, 2 * DAY]]


@pytest.mark.parametrize(
    ("prefer_recent", "relevance", "first"), [(True, 0.97, 150), (True, 0.6, 1), (False, 0.97, 1)]
)
def test_the_newest_sure_match_leads_if_the_latest_is_wanted(prefer_recent, relevance, first):
    messages = [result(n, "the call", sent_at=START + timedelta(days=n)) for n in (1, 150)]
    hits = [
        Hit(each, FoundBy.TEXT, 1, relevance=chance)
        for each, chance in zip(messages, (0.99999, relevance), strict=True)
    ]
    conversations = {each.id: Conversation((each,)) for each in messages}
    size = Size(3, 14, 5000, 300)
    excerpts = choose(hits, conversations, ["call"], size, prefer_recent=prefer_recent)
    assert excerpts[0].best.id == first

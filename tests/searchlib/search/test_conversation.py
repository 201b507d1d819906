"""Ranking by conversation. Wherever two messages are compared, a tie would favour the wrong one."""

from datetime import UTC, datetime, timedelta

import pytest

from searchlib import Author, Filters, Mode
from tests.searchlib.chat import ANA, BEN, CLEO, HELP, ROBOT, SECRET, SOON

QUESTION = "Does anyone know the wifi password?"
ASKED = "what is the wifi password for guests"
CROWD = [Author(100 + number, f"Guest{number}") for number in range(8)]


def before(found, first, second):
    return first in found and (second not in found or found.index(first) < found.index(second))


async def test_the_answer_is_found_through_the_question_before_it(chat):
    chat.say("Lovely weather today")
    question = chat.say(QUESTION)
    answer = chat.say("It is on the fridge", by=BEN, after=SOON)
    chat.say("It is in the cellar", HELP, BEN, after=SOON)
    assert set(await chat.find(ASKED)) == {question, answer}
    assert await chat.find("wifi password") == [question, answer]
    assert await chat.find("wifi password", top_up=False) == [question]


async def test_the_semantic_leg_finds_the_answer_through_the_question_too(open_chat, embedder):
    chat = await open_chat(embedder)
    question = chat.say("Does anybody here happen to know the password for the wireless network?")
    text = "Look on the door of the fridge, just underneath the magnet shaped like a lemon"
    answer = chat.say(text, by=BEN, after=SOON)
    same_words_alone = chat.say(text, HELP, CLEO)
    found = await chat.find("how do I get onto the wifi", mode=Mode.SEMANTIC)
    assert found == [question, answer, same_words_alone]


async def test_what_follows_a_match_beats_what_precedes_it(chat):
    earlier = chat.say("Lovely weather today", by=BEN)
    chat.say(QUESTION, after=SOON)
    later = chat.say("It is on the fridge.", by=BEN, after=SOON)
    last = chat.say("Anyway, back to work", by=BEN, after=SOON)
    found = await chat.find(ASKED)
    assert before(found, later, earlier)
    assert before(found, later, last)


async def test_a_silence_ends_a_sitting(chat):
    question = chat.say(QUESTION)
    chat.say("Good morning, all", by=BEN, after=timedelta(hours=9))
    assert await chat.find(ASKED) == [question]


async def test_a_reply_is_found_however_late_it_comes(chat):
    question = chat.say(QUESTION)
    for number in range(20):
        chat.say(f"chatter {number}", by=CLEO)
    reply = chat.say("It is on the fridge", by=BEN, reply_to=question)
    assert set(await chat.find(ASKED)) == {question, reply}


@pytest.mark.parametrize("link", ["reply", "Ana: ", "@Ana "])
async def test_a_message_to_the_asker_beats_a_nearer_one_to_someone_else(chat, link):
    other = chat.say("Which bus goes to town", by=CLEO)
    question = chat.say(QUESTION, after=SOON)
    if link == "reply":
        aside = chat.say("take the number nine", by=BEN, after=SOON, reply_to=other)
        answer = chat.say("it is on the fridge.", by=BEN, after=SOON, reply_to=question)
    else:
        aside = chat.say(link.replace("Ana", "Cleo") + "take the number nine", by=BEN, after=SOON)
        answer = chat.say(link + "it is on the fridge.", by=BEN, after=SOON)
    assert before(await chat.find(ASKED), answer, aside)


async def test_a_neighbour_counts_for_less_in_a_crowd(chat):
    def exchange(channel, speakers):
        chat.say("good morning", channel, speakers[0])
        for speaker in speakers[1:4]:
            chat.say(f"hello from {speaker.id}", channel, speaker, SOON)
        chat.say(QUESTION, channel, speakers[4], SOON)
        answer = chat.say("It is on the fridge", channel, speakers[5], SOON)
        for speaker in speakers[6:]:
            chat.say(f"goodbye from {speaker.id}", channel, speaker, SOON)
        return answer

    quiet, crowded = exchange(HELP, [ANA, BEN] * 4), exchange(HELP, CROWD)
    assert before(await chat.find(ASKED, limit=15), quiet, crowded)


async def test_words_spread_over_an_exchange_beat_one_of_them_alone(chat):
    chat.say("Where shall we hold the banquet")
    together = chat.say("The orangery is free", by=BEN, after=SOON)
    chat.say("Where shall we leave the car")
    alone = chat.say("The orangery is cold", by=BEN, after=SOON)
    assert before(await chat.find("banquet orangery"), together, alone)


async def test_neighbours_obey_the_filters(chat):
    question = chat.say(QUESTION)
    chat.say("It is on the fridge", by=BEN, after=SOON, reply_to=question)
    chat.say("Ask a moderator", by=ROBOT, after=SOON, reply_to=question)
    assert await chat.find(ASKED, filters=Filters(author_ids=frozenset({ANA.id}))) == [question]
    until_asked = Filters(before=chat.messages[question].sent_at + SOON)
    assert await chat.find(ASKED, filters=until_asked) == [question]


async def test_hidden_and_erased_messages_lift_nothing(chat):
    hidden = chat.say(QUESTION, SECRET)
    chat.say("It is on the fridge", by=BEN, after=SOON, reply_to=hidden)
    deleted = chat.say(QUESTION)
    chat.say("It is on the door", by=BEN, after=SOON, reply_to=deleted)
    edited = chat.say(QUESTION)
    chat.say("It is on the wall", by=BEN, after=SOON, reply_to=edited)
    await chat.settle()
    await chat.writer.delete_messages([deleted])
    await chat.edit(edited, "Never mind")
    assert await chat.find(ASKED) == []


@pytest.mark.parametrize("mode", [Mode.KEYWORD, Mode.SEMANTIC])
async def test_a_member_named_in_the_query_is_preferred(hybrid, mode):
    by_ana = hybrid.say("I adopted a greyhound", by=ANA)
    by_ben = hybrid.say("I adopted a dachshund", by=BEN)
    hybrid.say("I adopted a chihuahua", by=CLEO)
    for phrasing, key in {
        "what has Ana adopted": by_ana,
        "Ana Lima's adopted dog": by_ana,
        "what has @benji adopted": by_ben,
    }.items():
        assert (await hybrid.find(phrasing, mode=mode))[0] == key, phrasing


async def test_a_name_known_only_outside_the_scope_is_just_a_word(hybrid, words):
    hybrid.say("I adopted a greyhound", by=ANA)
    hybrid.say("Noted", SECRET, BEN)
    await hybrid.search("what has Ana adopted", "what has Ben adopted")
    assert words.queries == ["what has adopted", "what has Ben adopted"]


async def test_a_message_that_mentions_a_member_is_still_found_by_the_name(chat):
    about = chat.say("Ben has the projector", by=CLEO)
    chat.say("The projector is heavy", by=BEN)
    assert (await chat.find("Ben projector"))[0] == about
    assert await chat.strict("Ben") == {about}


@pytest.mark.parametrize("mode", [Mode.KEYWORD, Mode.SEMANTIC])
async def test_a_date_named_in_the_query_is_preferred(hybrid, clock, mode):
    keys = {}
    for month in (3, 5, 8, 11):
        hybrid.time = datetime(2026, month, 14, tzinfo=UTC)
        keys[month] = hybrid.say(f"We went hiking, trip {100 + month}")
    clock.now = hybrid.time
    for phrasing, month in {"hiking in March": 3, "hiking on 14 May 2026": 5}.items():
        assert (await hybrid.find(phrasing, mode=mode))[0] == keys[month], phrasing


async def test_a_pinned_message_is_preferred(chat):
    pinned = chat.say("The door code is 1234", pinned=True)
    other = chat.say("The door code is 5678")
    assert await chat.find("door code") == [pinned, other]


async def test_a_statement_beats_a_question_with_the_same_words(chat):
    statement, question = chat.say("The door code changed."), chat.say("The door code changed?")
    assert await chat.find("door code") == [statement, question]


async def test_repeats_pause_to_something_different(chat):
    different = chat.say("Tickets for the gala went quickly last year, I remember", by=BEN)
    repeats = [chat.say("Gala tickets! Gala tickets!", pinned=True) for _ in range(12)]
    found = await chat.find("gala tickets")
    assert set(found[:2]) == {repeats[-1], different}
    assert await chat.strict("gala tickets") == {different, *repeats}


async def test_one_phrasing_does_not_lift_the_replies_in_another_s_list(chat):
    padding = " ".join(letter * 4 for letter in "abcdefghijklm")
    parent = chat.say("okapi zoo", by=BEN)
    reply = chat.say(f"okapi tapir {padding}", reply_to=parent)
    newer = chat.say(f"tapir okapi {padding}")
    for number in range(30):
        chat.say("tapir filler" + "x" * number)
    assert await chat.find("okapi tapir", top_up=False) == [newer, reply]
    assert await chat.find("okapi tapir", "zoo", top_up=False) == [newer, parent, reply]

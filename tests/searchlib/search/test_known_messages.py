"""Looking for one message that the reader remembers, and in scopes that take another path."""

import pytest

from searchlib import FoundBy, Mode
from searchlib.store.visible import onward
from tests.searchlib.chat import (
    ELSEWHERE,
    EVERYTHING,
    GENERAL,
    HELP,
    OTHER_SERVER,
    only,
)

WAFFLE = " ".join(f"filler{number}" for number in range(25))


async def test_the_only_message_with_every_word_leads_a_hybrid_search(hybrid):
    wanted = hybrid.say("quokka zither marzipan, said the sign above every bakery door in town")
    for number in range(60):  # a little nearer in meaning, and loose matches too
        hybrid.say(f"quokka zither {number}".ljust(70, "."))
    assert (await hybrid.find("quokka zither marzipan"))[0] == wanted


async def test_that_lift_uses_no_vector_of_a_server_with_embeddings_off(hybrid):
    hybrid.say("a quokka")
    wanted = hybrid.say("quokka zither", ELSEWHERE)
    await hybrid.settle()
    await hybrid.rules.set_embeddings(OTHER_SERVER, False)
    answer = await hybrid.search("quokka zither", scope=EVERYTHING)
    assert {hit.message.id: hit.found_by for hit in answer.hits}[wanted] is FoundBy.TEXT


async def test_a_phrase_as_typed_comes_before_its_inflections(chat):
    exact = chat.say("I Want to know")
    inflected = chat.say("I wanted to know")
    assert await chat.find('"i want to know"', mode=Mode.KEYWORD) == [exact, inflected]


async def test_channel_mentions_do_not_shift_the_passage_that_matched_by_meaning(hybrid):
    mentions = f"<#{10**18}> " * 200
    hybrid.say(f"{mentions}\n\n{'lantern oil burns well. ' * 15}\n\n{WAFFLE * 20}")
    [hit] = (await hybrid.search("lantern oil", mode=Mode.SEMANTIC)).hits
    assert "lantern oil" in hit.message.text


@pytest.mark.parametrize("phrasing", ["kettle descaler vinegar", "kettle descalr"])
async def test_a_narrow_scope_tops_up_and_retries_typos_within_itself(chat, phrasing):
    for number in range(100):
        chat.say(f"kettle descaler vinegar descalr {number}", GENERAL)
    both = chat.say("the kettle wants descaler", HELP)
    one = chat.say("the kettle wants water", HELP)
    chat.say("nothing of the kind", HELP)
    assert await chat.find(phrasing, scope=only(HELP), mode=Mode.KEYWORD) == [both, one]


@pytest.mark.parametrize("earlier", [True, False])
async def test_neighbours_are_never_sought_along_the_primary_key(chat, earlier):
    for number in range(2000):  # one channel holds nearly all, which tempts the planner
        chat.say(str(number))
    await chat.store()
    await chat.library.database.execute("ANALYZE messages")
    plan = await chat.library.database.rows(
        f"""
        EXPLAIN SELECT * FROM channels c, LATERAL (
            SELECT text FROM messages WHERE {onward("c.id", "c.server_id", earlier=earlier)} LIMIT 1
        ) neighbour
        """
    )
    assert "messages_channel" in str(plan)


async def test_of_a_few_matches_for_a_few_words_those_that_have_them_as_typed_lead(chat):
    typed = chat.say("good udev rules fixes it")
    other = chat.say("you could write a udev rule that gives the stick a fixed name, as I did")
    assert await chat.find("udev rules fixes") == [typed, other]
    assert await chat.find("udev rule fixed") == [other, typed]

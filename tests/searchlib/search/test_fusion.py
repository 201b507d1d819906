"""What decides the order of the hits, and what must not."""

from random import Random

import numpy as np
import pytest

from searchlib import Degraded, FoundBy, Mode
from searchlib.search.fusion import second_votes
from tests.searchlib.chat import ANA, BEN, CLEO, GENERAL, HELP, SOON, WordEmbedder, hit_ids, only

WORDS = "kiln glaze wheel clay firing studio shelf booking crack cone slip trim".split()  # noqa: SIM905


def chatter(chat, count=600):
    random = Random(1)
    for _ in range(count):
        text = " ".join(random.choices(WORDS, k=random.randint(1, 7)))
        chat.say(text, by=random.choice([ANA, BEN, CLEO]), after=SOON * random.choice([1, 1, 200]))


@pytest.mark.parametrize("mode", Mode)
async def test_the_first_hits_do_not_depend_on_the_limit(hybrid, mode):
    chatter(hybrid)
    for phrasings in (["kiln"], ["kiln glaze?"], ["clay crack cone", "wheel slip"]):
        longest = await hybrid.search(*phrasings, mode=mode, limit=200, max_limit=200)
        order, scores = [hit.message.id for hit in longest.hits], [h.score for h in longest.hits]
        assert len(set(order)) == 200
        assert scores == sorted(scores, reverse=True)
        for limit in (1, 10, 50, 100):
            found = await hybrid.find(*phrasings, mode=mode, limit=limit, max_limit=200)
            assert found[:50] == order[: min(limit, 50)]


def test_the_semantic_list_fills_only_the_ranks_that_it_can_judge():
    a, b, c, d, x = range(5)
    judged = np.array([False, True, False, True])
    votes = second_votes(np.array([a, b, c, d]), judged, np.array([x, d, b]))
    by_rank = sorted(pair for each in votes for pair in zip(each.ranks, each.rows, strict=True))
    assert by_rank == list(enumerate([a, x, c, d, b]))


@pytest.mark.parametrize("asked", ["kiln booking password", "what is the kiln booking password?"])
async def test_messages_with_vectors_do_not_bury_a_better_one_that_has_none(hybrid, asked):
    for number in range(60):
        hybrid.say(f"the kiln is warm today, day {number}")
    await hybrid.settle()
    wanted = hybrid.say("booking password: cone6")
    await hybrid.store()
    await hybrid.library.sync()
    first = (await hybrid.search(asked)).hits[0]
    assert (first.message.id, first.found_by) == (wanted, FoundBy.TEXT)


SPANISH = [
    "La reunión es el martes por la tarde en la biblioteca",
    "¿Qué hay de cenar? Tengo mucha hambre y no quiero cocinar",
    "Mañana vamos a la playa con los niños si hace buen tiempo",
]
ENGLISH = [
    "The meeting is on Tuesday afternoon in the library",
    "What is there for dinner? I am hungry and do not want to cook",
    "We are going to the beach with the children if it is sunny",
]


async def test_a_model_has_no_vote_in_a_language_that_it_does_not_know(open_chat, words):
    words.languages = frozenset({"en"})
    chat = await open_chat(words)
    spanish = [chat.say(text, HELP) for text in SPANISH]
    english = [chat.say(text) for text in ENGLISH]

    asked = "¿Qué día es la reunión?"
    answer = await chat.search(asked)
    assert (answer.served_mode, answer.degraded) == (Mode.KEYWORD, Degraded.UNKNOWN_LANGUAGE)
    assert "does not know this language" in answer.notice
    assert hit_ids(answer) == await chat.find(asked, mode=Mode.KEYWORD)
    assert hit_ids(answer)[0] == spanish[0]
    assert (await chat.search(asked, mode=Mode.SEMANTIC)).served_mode is None
    assert words.queries == []

    answer = await chat.search("When is the meeting?", mode=Mode.SEMANTIC)
    assert hit_ids(answer)[0] == english[0]
    assert not set(hit_ids(answer)) & set(spanish)
    assert "does not know the language of" in answer.notice
    assert (await chat.search("When is the meeting?", scope=only(GENERAL))).notice is None

    # Of a search's phrasings, the one that it can read does not outvote the other.
    both = await chat.search("the children at the beach", "la reunión del martes", question=False)
    assert set(hit_ids(both)[:2]) == {english[2], spanish[0]}
    assert both.hits[0].score == both.hits[1].score


async def test_a_question_is_answered_by_meaning_though_others_share_a_common_word(open_chat):
    class Synonyms(WordEmbedder):
        def vectors(self, texts):
            return super().vectors([text.replace("oven", "kiln") for text in texts])

    chat = await open_chat(Synonyms())
    for number in range(30):
        chat.say(f"we met at the studio and talked about glaze number {number} for an hour")
    wanted = chat.say("oven oven oven")
    assert (await chat.find("studio kiln?"))[0] == wanted

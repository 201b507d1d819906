"""What decides the order of the hits, and what must not."""

from random import Random

import pytest

from searchlib import Mode
from tests.searchlib.chat import ANA, BEN, CLEO, SOON

WORDS = "kiln glaze wheel clay firing studio shelf booking crack cone slip trim".split()  # noqa: SIM905


def chatter(chat, count=600):
    random = Random(1)
    for _ in range(count):
        text = " ".join(random.choices(WORDS, k=random.randint(1, 7)))
        chat.say(text, by=random.choice([ANA, BEN, CLEO]), after=SOON * random.choice([1, 1, 200]))


@pytest.mark.parametrize("mode", Mode)
async def test_the_first_hits_do_not_depend_on_the_limit(hybrid, mode):
    chatter(hybrid)
    for phrasings in (["kiln"], ["kiln glaze"], ["clay crack cone", "wheel slip"]):
        longest = await hybrid.search(*phrasings, mode=mode, limit=200, max_limit=200)
        order, scores = [hit.message.id for hit in longest.hits], [h.score for h in longest.hits]
        assert len(set(order)) == 200
        assert scores == sorted(scores, reverse=True)
        for limit in (1, 10, 50, 100):
            found = await hybrid.find(*phrasings, mode=mode, limit=limit, max_limit=200)
            assert found[:50] == order[: min(limit, 50)]

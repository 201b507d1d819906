"""The semantic leg once there are enough vectors for compact codes."""

from dataclasses import replace

import numpy as np
import pytest

from searchlib import Channel, Mode, Scope
from searchlib.embeddings.provider import normalised
from searchlib.evaluation.first_stage import first_stage_recall
from searchlib.index import codes
from searchlib.index.codes import LEAST_TO_TRAIN, Codes
from searchlib.index.columns import Columns
from searchlib.index.vectors import VectorValues, quantised
from tests.searchlib.chat import SERVER, WordEmbedder

COUNT = 2 * LEAST_TO_TRAIN - 1000
ROOMS = range(100, 200)


class NumberEmbedder(WordEmbedder):
    """The first word of a text is the number of a seeded vector. The vectors lie in clusters."""

    batch_size = 4096

    def __init__(self):
        super().__init__("numbers", 62)  # not a multiple of a code's four values
        generator = np.random.default_rng(0)
        centres = generator.normal(size=(40, self.width))
        noise = generator.normal(size=(COUNT + 1000, self.width))
        self.table = (centres[generator.integers(40, size=len(noise))] + noise).astype(np.float32)
        self.table /= np.linalg.norm(self.table, axis=1, keepdims=True)

    def vectors(self, texts):
        return self.table[[int(text.split()[0]) for text in texts]]


def say(chat, numbers):
    """Give each message its number as an id, and a length that earns no more than another's."""
    for number in numbers:
        chat.say(f"{number} ".ljust(60, "."), ROOMS[number % len(ROOMS)], id=number)


async def recall(chat, rooms, numbers):
    """Against the embedder's own floats, through the whole search."""
    table = chat.library.embedder.table
    held = np.array([number for number in numbers if ROOMS[number % len(ROOMS)] in rooms])
    options = {"mode": Mode.SEMANTIC, "limit": 50, "max_limit": 50, "context": 0}
    shares = []
    for query in range(COUNT + 990, COUNT + 1000):
        found = await chat.find(str(query), scope=Scope(frozenset(rooms)), **options)
        assert len(found) == 50
        assert set(found) <= set(held.tolist())
        nearest = held[np.argsort(-table[held] @ table[query])[:50]]
        shares.append(np.isin(nearest, found).mean())
    return np.mean(shares)


async def test_codes_give_wide_and_narrow_scopes_the_lists_of_an_exact_scan(open_chat, monkeypatch):
    chat = await open_chat(NumberEmbedder())
    await chat.writer.put_channels([Channel(key, SERVER, f"room-{key}") for key in ROOMS])
    numbers = set(range(1, COUNT))
    say(chat, sorted(numbers))
    await chat.settle()
    view = chat.library.follower.view
    assert view.first_stage != replace(view, codes=None).first_stage
    for rooms in (ROOMS, ROOMS[:80], ROOMS[:30], ROOMS[:1]):
        assert await recall(chat, rooms, numbers) >= 0.95, len(rooms)

    report = first_stage_recall(view, 20)
    assert [(each.scope, each.recall >= 0.95) for each in report] == [
        ("wide", True),
        ("medium", True),
        ("narrow", True),
    ]
    with monkeypatch.context() as patch:
        search = Codes.search
        patch.setattr(Codes, "search", lambda self, queries, *rest: search(self, -queries, *rest))
        assert first_stage_recall(view, 10)[0].recall < 0.1

    # Few enough to be scanned without codes, then enough to be added to them; and deletions.
    for added in (range(COUNT, COUNT + 10), range(COUNT + 10, COUNT + 900)):
        say(chat, added)
        deleted = range(added[0] % 7 + 1, COUNT, 21)
        await chat.writer.delete_messages(deleted)
        numbers = numbers.union(added).difference(deleted)
        everywhere = {"mode": Mode.SEMANTIC, "scope": Scope(frozenset(ROOMS))}
        assert (await chat.find(str(added[-1]), **everywhere))[0] == added[-1]
    restarted = await open_chat(NumberEmbedder())
    assert await recall(restarted, ROOMS, numbers) >= 0.95


def store(folder, floats):
    columns = Columns(folder, {})
    values, scales = quantised(floats)
    columns.extend(vector=values, scale=scales)
    return VectorValues(columns, floats.shape[1])


@pytest.mark.parametrize("common", [0, 2])
def test_vectors_that_all_point_one_way_are_still_told_apart(tmp_path, common):
    table = NumberEmbedder().table
    queries, floats = np.split(normalised(table + common * table[0]), [50])
    nearest = np.argsort(-queries @ floats.T)[:, :10]
    proposed = Codes.trained(store(tmp_path, floats)).search(queries, 100)
    assert np.mean([np.isin(*pair) for pair in zip(nearest, proposed, strict=True)]) >= 0.8


@pytest.mark.parametrize(("spread", "first_stage"), [(3, "inverted file"), (0, "scan")])
def test_lists_are_kept_only_where_a_few_hold_the_nearest(
    tmp_path, monkeypatch, spread, first_stage
):
    monkeypatch.setattr(codes, "LEAST_FOR_LISTS", COUNT)
    chance = np.random.default_rng(0)
    centres = spread * chance.standard_normal((20, 32), np.float32)
    noise = chance.standard_normal((COUNT + 50, 32), np.float32)
    queries, floats = np.split(
        normalised(centres[chance.integers(20, size=len(noise))] + noise), [50]
    )
    stored, nearest = store(tmp_path, floats), np.argsort(-queries @ floats.T)[:, :10]

    def found_by(stage):
        proposed = stage.search(queries, codes.RESCORED)
        return np.mean([np.isin(*pair) for pair in zip(nearest, proposed, strict=True)])

    trained = Codes.trained(stored)
    assert trained.description.startswith(first_stage)
    assert found_by(trained) >= 0.98 * found_by(Codes.in_lists(stored, 0)) > 0.7

"""A range's scan, on either kind of first stage."""

import numpy as np
import pytest

from searchlib import Filters
from searchlib.fleet import shards
from searchlib.fleet.roster import assign
from searchlib.fleet.wire import Task
from searchlib.index import builder, codes
from searchlib.index.codes import Codes
from searchlib.search import semantic_leg
from searchlib.search.candidates import Options
from searchlib.search.filtered_index import FilteredIndex
from tests.searchlib.chat import PUBLIC
from tests.searchlib.fleet.history import WORDS, DenseEmbedder, fill

MOST = 100


@pytest.mark.parametrize("first_stage", ["scan of compact codes", "inverted file"])
async def test_ranges_add_up_to_the_whole_as_the_index_grows(open_chat, monkeypatch, first_stage):
    def probe_all(self, _vectors):
        self._index.nprobe = self._index.nlist
        return True

    monkeypatch.setattr(builder, "LEAST_TO_TRAIN", 4000)
    if first_stage == "inverted file":
        monkeypatch.setattr(codes, "LEAST_FOR_LISTS", 4000)
        monkeypatch.setattr(Codes, "_calibrate", probe_all)
    embedder = DenseEmbedder()
    chat = await open_chat(embedder)
    queries = embedder.vectors([" ".join(WORDS[at : at + 3]) for at in range(5)])
    task, ranges = Task(Options(MOST), queries=tuple(queries)), assign("ab").values()

    for more in (5000, 600):  # the second are added to the ranges' codes, which are kept
        await fill(chat, more)
        view = chat.library.follower.view
        assert view.first_stage.startswith(first_stage)
        index = FilteredIndex.of(view, PUBLIC, Filters(), np.empty(0, np.int64))
        merged = shards.nearest_of(
            index, [shards.scan(index, buckets, task) for buckets in ranges], MOST
        )
        pairs = zip(merged, semantic_leg.propose(index, queries, MOST), strict=True)
        assert np.mean([np.isin(b.rows, a.rows) for a, b in pairs]) >= 0.97

        for buckets in ranges:
            part = view.codes._parts[buckets]
            held = index.within(buckets).in_buckets(view.vectors.owner)
            assert part._index.ntotal == held.sum() < 0.55 * len(held)
            for wanted in (None, np.arange(len(held)) % 3 == 0):
                masked = view.codes.search(queries, MOST, held if wanted is None else held & wanted)
                pairs = zip(masked, part.search(queries, MOST, wanted), strict=True)
                assert np.mean([np.isin(a, b) for a, b in pairs]) >= 0.97  # but for ties

from pathlib import Path

import numpy as np
import pytest

from searchlib.fleet.node import node_id_for
from searchlib.fleet.roster import assign
from searchlib.index.messages import BUCKETS, buckets_of
from searchlib.search.outcome import LOCAL


def test_sorted_ids_take_contiguous_ranges_and_the_first_take_the_remainder():
    assert assign("cab") == {"a": range(22), "b": range(22, 43), "c": range(43, 64)}


@pytest.mark.parametrize("count", [1, 2, 5, 63, 64, 70])
def test_each_bucket_has_one_node_and_no_node_has_none(count):
    ranges = assign([LOCAL, *(node_id_for(Path(str(each))) for each in range(count - 1))])
    assert [bucket for each in ranges.values() for bucket in each] == list(range(BUCKETS))
    assert ranges[LOCAL].start == 0
    assert {len(each) for each in ranges.values()} <= {BUCKETS // count, -(-BUCKETS // count)} - {0}


def test_discords_ids_spread_evenly_over_the_buckets():
    milliseconds = np.random.default_rng(0).integers(2**37, 2**38, 64_000)
    sizes = np.bincount(buckets_of(milliseconds << 22), minlength=BUCKETS)
    assert 850 < sizes.min() <= sizes.max() < 1150

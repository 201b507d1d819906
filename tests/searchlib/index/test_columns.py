import os

import numpy as np
import pytest

from searchlib.index.checkpoint import DamagedIndexError
from searchlib.index.columns import Columns

COUNT = 100_000


@pytest.fixture
def written(tmp_path):
    columns = Columns(tmp_path, {})
    columns.extend(id=range(COUNT))
    columns.extend(id=[COUNT])
    return columns


def test_one_mapping_serves_later_checkpoints_until_the_room_is_used(written, tmp_path):
    first = Columns(tmp_path, written.files)
    old = first.read("id")
    written.extend(id=[COUNT + 1])
    second = Columns(tmp_path, written.files, first)
    assert np.shares_memory(old, second.read("id"))
    assert second.read("id").tolist() == list(range(COUNT + 2))

    written.extend(id=range(COUNT + 2, 2 * COUNT))
    third = Columns(tmp_path, written.files, second)
    third.verify()
    assert third.read("id").tolist() == list(range(2 * COUNT))
    assert first.read("id").tolist() == old.tolist() == list(range(COUNT + 1))


def test_a_file_cut_short_under_a_kept_mapping_is_not_read(written, tmp_path):
    first = Columns(tmp_path, written.files)
    first.read("id")
    os.truncate(tmp_path / "id", COUNT)
    with pytest.raises(DamagedIndexError):
        Columns(tmp_path, written.files, first).read("id")

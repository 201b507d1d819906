"""Names for the index's arrays, and quick forms of what numpy is slow at."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Scores = NDArray[np.floating[Any]]

_BLOCK = 1 << 15


def taken(values: NDArray[Any], places: NDArray[Any]) -> NDArray[Any]:
    """`values[places]`. A block at a time, since numpy first copies the places at full width."""
    if len(places) <= _BLOCK:
        return values.take(places)
    starts = range(0, len(places), _BLOCK)
    return np.concatenate([values.take(places[at : at + _BLOCK]) for at in starts])


def runs(starts: NDArray[Any], counts: NDArray[Any]) -> Rows:
    """The numbers from each start, as many as its count, one run after another."""
    places: Rows = (starts - counts.cumsum(dtype=np.intp) + counts).repeat(counts)
    places += np.arange(len(places))
    return places


def distinct(rows: Rows) -> Rows:
    """In order. For a thousand rows this takes a tenth of the time of `np.unique`, which hashes."""
    rows = np.sort(rows)
    return rows[firsts(rows)]


def firsts(values: NDArray[Any]) -> Mask:
    """Whether each value differs from the one before it."""
    differs = np.empty(len(values), bool)
    differs[:1] = True
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


def sorted_with_places(keys: NDArray[Any]) -> tuple[NDArray[np.uint32], Rows]:
    """Sort keys of up to 32 bits, stably. Each carries its place, which beats numpy's argsort."""
    pairs = np.empty((len(keys), 2), "<u4")
    pairs[:, 0], pairs[:, 1] = np.arange(len(keys)), keys
    pairs.view("<u8").sort(axis=0)
    return pairs[:, 1], pairs[:, 0].astype(np.intp)


def numbered(rows: Rows) -> tuple[Rows, Rows]:
    """The distinct rows in order, and the place among them of each given one."""
    ordered, places = sorted_with_places(rows.ravel())
    first = firsts(ordered)
    numbers = np.empty(rows.size, np.intp)
    numbers[places] = first.cumsum() - 1
    return ordered[first].astype(np.intp), numbers.reshape(rows.shape)

"""Append-only arrays on disk. Readers map as much of each as their checkpoint names.

Nothing is synced to disk: checksums catch what a power cut loses, and the index rebuilds.
"""

import mmap
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from searchlib.index.checkpoint import DamagedIndexError

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Scores = NDArray[np.floating[Any]]

_TYPES = {
    # One for each version of a message.
    "id": "i8",
    "revision": "i8",
    "sent_at": "i8",  # microseconds since 1970
    "author": "i8",
    "reply_to": "i8",
    "channel": "i4",  # a place in channel_id
    "chars": "i4",
    "flags": "u2",
    "name": "u4",  # a hash of the author's name
    "addressee": "u4",  # a hash of the name that the text is addressed to
    "digest": "u4",  # a hash of the author and the text
    "bucket": "u1",
    "keys_start": "i8",  # a place in key
    "keys_count": "i4",
    "keys_own": "i4",  # the keys after these come from the thread's title
    # One for each vector.
    "owner": "i4",
    "start": "i4",
    "scale": "f4",
    # Lists.
    "key": "u4",
    "vector": "i1",
    "channel_id": "i8",
    "dead_message": "i4",
    "dead_vector": "i4",
}
_READ_BYTES = 1 << 20
_BLOCK = 1 << 15


class Columns:
    def __init__(self, folder: Path, files: dict[str, list[int]]) -> None:
        self.folder = folder
        self.files = dict(files)

    def count(self, name: str) -> int:
        return self.files.get(name, [0])[0] // np.dtype(_TYPES[name]).itemsize

    def read(self, name: str) -> NDArray[Any]:
        if not self.count(name):
            return np.empty(0, _TYPES[name])
        with (self.folder / name).open("rb") as file:
            mapped = mmap.mmap(file.fileno(), self.files[name][0], access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, _TYPES[name])

    def append(self, name: str, values: ArrayLike) -> None:
        self.append_bytes(name, np.ascontiguousarray(values, _TYPES[name]).tobytes())

    def append_bytes(self, name: str, data: bytes | memoryview) -> None:
        if not len(data):
            return
        size, checksum = self.files.get(name, [0, 0])
        (self.folder / name).touch(0o600)
        with (self.folder / name).open("r+b") as file:
            file.seek(size)  # over whatever a crashed writer left beyond the checkpoint
            file.write(data)
        self.files[name] = [size + len(data), zlib.crc32(data, checksum)]

    def verify(self) -> None:
        for name, (size, checksum) in self.files.items():
            if checksum_of(self.folder / name, size) != checksum:
                raise DamagedIndexError(name)


def checksum_of(path: Path, size: int) -> int:
    checksum = 0
    with path.open("rb") as file:
        for done in range(0, size, _READ_BYTES):
            checksum = zlib.crc32(file.read(min(_READ_BYTES, size - done)), checksum)
    return checksum


def taken(values: NDArray[Any], places: NDArray[Any]) -> NDArray[Any]:
    """`values[places]`. A block at a time, since numpy first copies the places at full width."""
    if len(places) <= _BLOCK:
        return values.take(places)
    starts = range(0, len(places), _BLOCK)
    return np.concatenate([values.take(places[at : at + _BLOCK]) for at in starts])


def spans(counts: NDArray[Any]) -> tuple[Rows, Rows]:
    """For runs of a column: which run each item is in, and the item's offset within it."""
    runs = np.repeat(np.arange(len(counts)), counts)
    return runs, np.arange(len(runs)) - (np.cumsum(counts) - counts)[runs]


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

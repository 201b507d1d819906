"""Append-only arrays on disk. Readers map as much of each as their checkpoint names.

Nothing is synced to disk: checksums catch what a power cut loses, and the index rebuilds.
"""

import mmap
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from searchlib.index.checkpoint import DamagedIndexError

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
    "language": "u1",  # what the text alone says: a verdict of `searchlib.text.languages`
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
_LARGE_BYTES = 1 << 18
_WITH_ROOM = 1.1


class Columns:
    """A mapping is slow at first, while its pages are looked up. So large files end in spare room,
    which takes none on disk, and one mapping serves checkpoint after checkpoint.
    """

    def __init__(
        self, folder: Path, files: dict[str, list[int]], earlier: "Columns | None" = None
    ) -> None:
        self.folder = folder
        self.files = dict(files)
        self._mapped: dict[str, mmap.mmap] = dict(earlier._mapped) if earlier else {}

    def count(self, name: str) -> int:
        return self.files.get(name, [0])[0] // np.dtype(_TYPES[name]).itemsize

    def read(self, name: str) -> NDArray[Any]:
        if not self.count(name):
            return np.empty(0, _TYPES[name])
        path, size = self.folder / name, self.files[name][0]
        if path.stat().st_size < size:
            raise DamagedIndexError(name)
        if len(self._mapped.get(name, b"")) < size:
            with path.open("rb") as file:
                self._mapped[name] = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(self._mapped[name], _TYPES[name], self.count(name))

    def extend(self, **columns: ArrayLike) -> None:
        for name, values in columns.items():
            array = np.ascontiguousarray(values, _TYPES[name])
            self.append_bytes(name, array.reshape(-1).view(np.uint8).data)

    def append_bytes(self, name: str, data: bytes | memoryview) -> None:
        if not len(data):
            return
        size, checksum = self.files.get(name, [0, 0])
        if not size:
            (self.folder / name).touch(0o600)
        end = size + len(data)
        with (self.folder / name).open("r+b") as file:
            if size >= _LARGE_BYTES and file.seek(0, os.SEEK_END) < end:
                file.truncate(round(end * _WITH_ROOM))
            file.seek(size)  # over whatever a crashed writer left beyond the checkpoint
            file.write(data)
        self.files[name] = [end, zlib.crc32(data, checksum)]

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

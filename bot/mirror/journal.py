"""A file of the ids that could not be written to Postgres. It never holds text."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from pathlib import Path

_BATCH = 10_000


class Change(StrEnum):
    MESSAGE_DELETED = "message-deleted"
    CHANNEL_DELETED = "channel-deleted"
    MESSAGE_STALE = "message-stale"  # Discord must be asked for it again


# An entry opens with a newline and ends in a mark, so one cut short by a crash spoils no other.
_ENTRY = re.compile(rf"({'|'.join(Change)}) (\d+) (\d+);".encode())


@dataclass(frozen=True, slots=True)
class Note:
    change: Change
    channel_id: int
    message_id: int = 0


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path

    def append(self, notes: Iterable[Note]) -> None:
        with open(self._path, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.writelines(f"\n{n.change} {n.channel_id} {n.message_id};" for n in notes)
            file.flush()
            os.fsync(file.fileno())

    def exists(self) -> bool:
        return self._path.exists()

    def replay(self) -> Iterator[list[Note]]:
        """Yield the notes in batches, and remove the file once the last has been taken."""
        if not self.exists():
            return
        with self._path.open("rb") as file:
            while lines := list(islice(file, _BATCH)):
                entries = filter(None, map(_ENTRY.match, lines))
                yield [Note(Change(e[1].decode()), int(e[2]), int(e[3])) for e in entries]
        self._path.unlink()

"""The nodes that an asker knows of, what keeps any from serving, and who scans which buckets."""

from collections.abc import Iterable
from dataclasses import dataclass

from searchlib.fleet.wire import VERSION, Presence, Problem
from searchlib.index.messages import BUCKETS

# Counted in roll calls, not seconds: an asker that was itself held up has missed nobody.
_SILENT_AFTER = 3
_FORGOTTEN_AFTER = 60


@dataclass(slots=True)
class _Entry:
    problem: Problem | None
    unanswered: int = 0


class Roster:
    def __init__(self, model: str | None) -> None:
        self._model = model
        self._entries: dict[str, _Entry] = {}

    @property
    def problems(self) -> dict[str, Problem | None]:
        return {node_id: entry.problem for node_id, entry in self._entries.items()}

    def called(self) -> None:
        for node_id, entry in list(self._entries.items()):
            if entry.unanswered >= _FORGOTTEN_AFTER:
                del self._entries[node_id]
            elif entry.unanswered >= _SILENT_AFTER:
                entry.problem = Problem.SILENT
            entry.unanswered += 1

    def heard(self, presence: Presence) -> None:
        if presence.leaving:
            self._entries.pop(presence.id, None)
        else:
            self._entries[presence.id] = _Entry(presence.problem(VERSION, self._model))

    def missed(self, node_id: str) -> None:
        """Give a node no range until it is heard again, so that only one search waits for it."""
        if entry := self._entries.get(node_id):
            entry.problem = Problem.SILENT


def assign(node_ids: Iterable[str]) -> dict[str, range]:
    """Contiguous ranges in order of id, the first ones taking the remainder."""
    ordered = sorted(node_ids)[:BUCKETS]
    size, longer = divmod(BUCKETS, len(ordered))
    starts = [at * size + min(at, longer) for at in range(len(ordered) + 1)]
    return {node_id: range(starts[at], starts[at + 1]) for at, node_id in enumerate(ordered)}

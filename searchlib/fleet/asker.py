"""The asking side: find the live nodes, give each its range, and gather what they propose."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from nats.aio.msg import Msg
from nats.errors import Error as NatsError
from nats.errors import MaxPayloadError
from pydantic import ValidationError

from searchlib.errors import IndexUnavailableError
from searchlib.fleet import shards, wire
from searchlib.fleet.link import PRESENT, ROLL_CALL, Broker, Link, scans_of
from searchlib.fleet.roster import Roster, assign
from searchlib.fleet.shards import ShardLists
from searchlib.fleet.wire import PEER_SECONDS, VERSION, Problem, Request, Task
from searchlib.index.view import View
from searchlib.library import Library
from searchlib.records import Vectors
from searchlib.search.candidates import Options, Scored
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.legs import Gathered
from searchlib.search.outcome import LOCAL, Outcome
from searchlib.search.plan import Plan
from searchlib.search.text_leg import Proposed

T = TypeVar("T")

BROKER = "broker"  # stands in `coverage` for the nodes that cannot be known without it
_FIRST_ANSWERS_SECONDS = 0.25


class Asker:
    """Connects at the first search of a corpus that is large enough to divide."""

    def __init__(self, library: Library, broker: Broker, min_messages: int) -> None:
        self.model = library.embedder.model if library.embedder else None
        self.executor = library.searcher.executor
        self._roster = Roster(self.model)
        self.link = Link(broker, library.database)
        self.min_messages = min_messages
        self._tasks: list[asyncio.Task[None]] = []

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def divide(self, view: View, outcome: Outcome) -> "FleetSearch | None":
        if view.messages.count < self.min_messages:
            return None
        problems = await self.nodes()
        if problems is None:
            outcome.peers[BROKER] = "unreachable"
            return None
        outcome.peers |= {node_id: problem for node_id, problem in problems.items() if problem}
        live = [node_id for node_id, problem in problems.items() if not problem]
        return FleetSearch(self, assign([LOCAL, *live]), outcome) if live else None

    async def nodes(self) -> dict[str, Problem | None] | None:
        """The known nodes, with what keeps each from serving. None while the broker is away."""
        if not self._tasks:
            listening = self.link.run({PRESENT: self._hear}, self._call_roll)
            self._tasks = [asyncio.create_task(each) for each in (listening, self._first_answers())]
        if not self._tasks[-1].done():
            await asyncio.shield(self._tasks[-1])
        return self._roster.problems if self.link.up else None

    async def _first_answers(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(PEER_SECONDS):
                await self.link.tried.wait()
                if self.link.up:
                    await asyncio.sleep(_FIRST_ANSWERS_SECONDS)

    async def _call_roll(self) -> None:
        self._roster.called()
        await self.link.publish(ROLL_CALL)

    async def _hear(self, message: Msg) -> None:
        self._roster.heard(wire.PRESENCE.validate_json(message.data))

    def request(self, index: FilteredIndex, assignment: dict[str, range], task: Task) -> bytes:
        view = index.view
        request = Request(
            VERSION,
            view.checkpoint.model if task.queries else self.model,
            view.checkpoint.identity,
            view.checkpoint.position,
            {node_id: (each.start, each.stop) for node_id, each in assignment.items()},
            view.messages.channel_id[index.channels],
            index.unconfirmed,
            replace(index.filters, channel_ids=None, tag=None),  # both are in the channels
            task,
        )
        return wire.REQUEST.dump_json(request)

    async def ask(self, node_id: str, index: FilteredIndex, request: bytes) -> ShardLists | Problem:
        try:
            data = await self.link.request(scans_of(node_id), request, PEER_SECONDS)
            reply = wire.REPLY.validate_json(data)
        except MaxPayloadError:
            return Problem.TOO_LARGE
        except (NatsError, OSError):
            self._roster.missed(node_id)
            return Problem.SILENT
        except ValidationError:
            return Problem.OTHER_VERSION
        if isinstance(reply, Problem):
            return reply
        return shards.by_row(index, reply) or Problem.AHEAD


@dataclass(eq=False)
class FleetSearch:
    """One search's assignment. Each leg goes out by itself, so words never wait for a vector."""

    _asker: Asker
    _assignment: dict[str, range]
    _outcome: Outcome

    async def text(
        self, index: FilteredIndex, plans: Sequence[Plan], options: Options
    ) -> Gathered[Proposed]:
        return await self._gather(index, Task(options, plans=tuple(plans)), shards.text_of)

    async def nearest(
        self, index: FilteredIndex, queries: Vectors, options: Options
    ) -> Gathered[Scored]:
        task = Task(options, queries=tuple(queries))
        return await self._gather(index, task, shards.nearest_of)

    async def _gather(
        self,
        index: FilteredIndex,
        task: Task,
        merge: Callable[[FilteredIndex, Sequence[ShardLists], int], list[T]],
    ) -> Gathered[T]:
        request = self._asker.request(index, self._assignment, task)
        found = await asyncio.gather(
            *(self._scan(node_id, index, task, request) for node_id in self._assignment)
        )
        ranges = zip(self._assignment.values(), found, strict=True)
        return Gathered(
            merge(index, [shard for shard in found if shard], task.options.depth),
            frozenset(bucket for buckets, shard in ranges if not shard for bucket in buckets),
        )

    async def _scan(
        self, node_id: str, index: FilteredIndex, task: Task, request: bytes
    ) -> ShardLists | None:
        if node_id == LOCAL:
            try:
                buckets = self._assignment[LOCAL]
                return await self._asker.executor.run(shards.scan, index, buckets, task)
            except (TimeoutError, IndexUnavailableError):
                return None  # the leg tries again, and reports what it meets
        shard = await self._asker.ask(node_id, index, request)
        if isinstance(shard, Problem):
            self._outcome.peers[node_id] = shard
            return None
        self._outcome.peers.setdefault(node_id, None)
        return shard


@asynccontextmanager
async def dividing(library: Library, broker: Broker, min_messages: int) -> AsyncIterator[Asker]:
    """Divide the library's searches with the live nodes, once it holds this many messages."""
    asker = Asker(library, broker, min_messages)
    library.searcher.use_fleet(asker)
    try:
        yield asker
    finally:
        library.searcher.use_fleet(None)
        await asker.close()

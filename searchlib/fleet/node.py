"""The answering side: be present, and scan the range that a request assigns to this node."""

import asyncio
import hashlib
import re
import socket
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import structlog
from nats.aio.msg import Msg
from nats.errors import Error as NatsError
from pydantic import ValidationError

from searchlib.errors import IndexUnavailableError, SearchError
from searchlib.fleet import shards, wire
from searchlib.fleet.link import PRESENT, ROLL_CALL, Broker, Link, scans_of
from searchlib.fleet.wire import PEER_SECONDS, VERSION, Lists, Presence, Problem, Request
from searchlib.index.view import View
from searchlib.library import Library
from searchlib.request import Scope
from searchlib.search.filtered_index import FilteredIndex

log = structlog.get_logger()

_CATCH_UP_SECONDS = 0.1  # any longer, and the asker is quicker alone


def node_id_for(folder: Path) -> str:
    """The same after a restart. It sorts after `local`, so every asker gives a node one range."""
    host = re.sub(r"[^\w-]", "-", socket.gethostname(), flags=re.ASCII)
    return f"node-{host}-{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:6]}"


class Node:
    """Serves from the library's index, which `Library.run` must be keeping current."""

    def __init__(self, library: Library, broker: Broker, node_id: str) -> None:
        self.id = node_id
        self.link = Link(broker, library.database)
        self._library = library
        self._tasks: set[asyncio.Task[None]] = set()
        self._catching_up: asyncio.Task[None] | None = None
        self._wait_until = 0.0

    async def run(self) -> None:
        """Serve until cancelled, through any failure of the broker."""
        handlers = {ROLL_CALL: self._announce, scans_of(self.id): self._accept}
        try:
            await self.link.run(handlers, self._announce, self._leave)
        finally:
            tasks = list(self._tasks)
            if self._catching_up:
                tasks.append(self._catching_up)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    @property
    def presence(self) -> Presence:
        embedder, view = self._library.embedder, self._library.follower.view
        return Presence(self.id, VERSION, embedder.model if embedder else None, view is not None)

    async def _announce(self, _call: Msg | None = None) -> None:
        await self.link.publish(PRESENT, wire.PRESENCE.dump_json(self.presence))

    async def _leave(self) -> None:
        goodbye = replace(self.presence, leaving=True)
        await self.link.publish(PRESENT, wire.PRESENCE.dump_json(goodbye))

    async def _accept(self, message: Msg) -> None:
        task = asyncio.create_task(self._reply(message))  # the client delivers one at a time
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _reply(self, message: Msg) -> None:
        # Past the limit the asker has stopped waiting, so a backlog is shed, not worked through.
        with suppress(TimeoutError, NatsError):
            async with asyncio.timeout(PEER_SECONDS):
                await message.respond(wire.REPLY.dump_json(await self.answer(message.data)))

    async def answer(self, data: bytes) -> Lists | Problem:
        try:
            request = wire.REQUEST.validate_json(data)
        except ValidationError:
            return Problem.OTHER_VERSION
        if problem := self.presence.problem(request.version, request.model):
            return problem
        if not self._view_for(request):
            await self._catch_up()
        view = self._view_for(request)
        if not view:
            return Problem.BEHIND
        if request.task.queries and view.checkpoint.model != request.model:
            return Problem.OTHER_MODEL
        searcher, started = self._library.searcher, time.perf_counter()
        try:
            return await searcher.executor.run(self._scan, view, request)
        except IndexUnavailableError as error:
            log.warning("[fleet] could not scan", reason=str(error))
            return Problem.FAILED
        finally:
            searcher.observer.scanned(request.task.leg, time.perf_counter() - started)

    def _view_for(self, request: Request) -> View | None:
        """This node's view, if it holds every write that the asker's does."""
        view = self._library.follower.view
        if view and view.checkpoint.identity == request.identity:
            return view if view.checkpoint.position >= request.position else None
        return None

    async def _catch_up(self) -> None:
        """Read the feed now, not at the next poll. A long catching up is waited for only once."""
        if not self._catching_up or self._catching_up.done():
            self._catching_up = asyncio.create_task(self._sync())
            self._wait_until = time.monotonic() + _CATCH_UP_SECONDS
        await asyncio.wait([self._catching_up], timeout=self._wait_until - time.monotonic())

    async def _sync(self) -> None:
        with suppress(SearchError):  # the follower meets the same fault, and reports it
            await self._library.sync()

    def _scan(self, view: View, request: Request) -> Lists:
        scope = Scope(frozenset(request.channel_ids.tolist()), request.unconfirmed)
        index = FilteredIndex.of(view, scope, request.filters, np.empty(0, np.int64))
        buckets = range(*request.assignment[self.id])
        return shards.by_id(index, shards.scan(index, buckets, request.task))

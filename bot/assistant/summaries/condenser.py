"""Feed a period of any size to the model in stages, until what stands for it fits one request."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import TypeVar
from zoneinfo import ZoneInfo

from bot.access.gate import Gate
from bot.assistant.basis import Basis, fallen, revisions_of, stands, surviving
from bot.assistant.budget import Payer
from bot.assistant.lines import Line
from bot.assistant.loop import Assistant, Progress
from bot.assistant.models.chat import Failure, NoAnswerError, SourcesChangedError
from bot.assistant.sizing import CHARS_PER_TOKEN, estimate
from bot.assistant.summaries.material import (
    Block,
    Notes,
    channel_days,
    notes_on,
    pack,
    pieces,
    size,
    within,
    write,
)
from bot.assistant.summaries.notes import read_notes
from bot.assistant.summaries.prompts import MERGE
from bot.assistant.summaries.reading import TEXT_CHARS, Brief, Reading
from bot.assistant.summaries.stages import Stage, StageStore, ask_for_notes
from searchlib import Result, Scope
from searchlib.request import MAX_RECENT
from tools.sources import Sources
from tools.toolbox import Scopes
from tools.transcript import fitting

REQUEST_CHARS = 60_000  # models overlook the middle of much longer inputs
UNSTAGED_CHARS = 20_000  # a period this short is read in one go
STAGE_WORTHY_CHARS = 3_000  # notes on a smaller channel-day would be no shorter than it is
MAX_MERGED_NOTES = 40
PARALLEL_REQUESTS = 6
_SAMPLED = 500  # messages, to judge how dense in tokens a period is

_T = TypeVar("_T")
_R = TypeVar("_R")


@dataclass(frozen=True, slots=True)
class Job:
    """One attempt at a summary."""

    gate: Gate
    brief: Brief
    scopes: Scopes
    payer: Payer
    progress: Progress
    zone: ZoneInfo  # the server's, so that all its readers share the same days and stages
    reading: Reading
    scope: Scope  # as it was for the reading
    names: Basis  # the revisions of the channels that were read

    async def check(self, messages: Iterable[Result]) -> None:
        """Raise SourcesChangedError unless the messages may still be sent to the model."""
        basis = self.names | Basis(revisions_of(messages))
        if not await stands(self.gate, await self.scopes(), basis):
            raise SourcesChangedError


class Condenser:
    """The work of one summary. Afterwards `declined` holds what the model would not read."""

    def __init__(self, job: Job, assistant: Assistant, store: StageStore, tokens: int) -> None:
        """`tokens` is the room for material in one request."""
        self._job = job
        self._store = store
        self._assistant = assistant
        self._zone = job.zone
        self._messages = job.reading.messages
        self._by_id = {message.id: message for message in self._messages}
        self._room = _room(self._messages, tokens)
        self._failure = Failure.EMPTY
        self.declined: list[Result] = []

    async def material(self, sources: Sources) -> str:
        """Text that stands for every message and fits one request. Raises NoAnswerError."""
        blocks: Sequence[Block] = [self._messages]
        if not _fits(self._messages, min(UNSTAGED_CHARS, self._room)):
            blocks = await self._still_there(await self._staged())
            while len(groups := await asyncio.to_thread(pack, blocks, self._room, self._zone)) > 1:
                await self._job.progress("Joining the notes")
                blocks = await self._still_there(await _each(groups, self._merge))
        if not blocks:
            raise NoAnswerError(self._failure)
        return write(blocks, self._by_id, sources, self._zone)

    async def _plan(self) -> list[Stage | Sequence[Result]]:
        """Each channel-day, as stages or, if it is small, as it is."""
        days = await asyncio.to_thread(channel_days, self._messages, self._zone)
        small = min(STAGE_WORTHY_CHARS, self._room)
        neutral = await self._for_any_reader(day for day in days if not _fits(day, small))

        def plan(day: Sequence[Result]) -> Sequence[Stage | Sequence[Result]]:
            if _fits(day, small):
                return [day]
            again = [neutral[message.id] for message in day if message.id in neutral]
            return [Stage(each, self._assistant, self._zone) for each in pieces(again, self._room)]

        return await asyncio.to_thread(lambda: [each for day in days for each in plan(day)])

    async def _staged(self) -> list[Block]:
        plan = await self._plan()
        stages = [each for each in plan if isinstance(each, Stage)]
        notes = await self._store.find(stages)
        missing = [stage for stage in stages if stage.fingerprint not in notes]
        await self._check_budget(
            sum(stage.chars for stage in missing)
            + sum(len(m.text) for each in plan if not isinstance(each, Stage) for m in each)
        )
        unread = sum(len(stage.messages) for stage in missing)

        async def read(stage: Stage) -> None:
            nonlocal unread
            total = len(self._messages)
            await self._job.progress(f"Read {total - unread:,} of {total:,} messages")
            notes[stage.fingerprint] = await self._take_notes(stage)
            unread -= len(stage.messages)

        await _each(missing, read)
        blocks: list[Block] = []
        for each in plan:
            if not isinstance(each, Stage):
                blocks.append(each)
            elif lines := notes[each.fingerprint]:
                blocks.append(notes_on(each.messages, within(lines, self._room // 2), self._zone))
        return blocks

    async def _still_there(self, blocks: Sequence[Block]) -> list[Block]:
        """A round can take minutes, and what changed meanwhile must not reach the next."""
        basis = Basis(revisions_of(self._messages))
        gone = (await fallen(self._job.gate, self._job.scope, basis)).messages
        kept: list[Block] = []
        for block in blocks:
            if isinstance(block, Notes):
                if lines := surviving(block.lines, self._messages, gone):
                    kept.append(Notes(block.heading, lines))
            elif messages := [message for message in block if message.id not in gone]:
                kept.append(messages)
        return kept

    async def _for_any_reader(self, days: Iterable[Sequence[Result]]) -> dict[int, Result]:
        """Read again with each channel alone in scope, so that no other channel is named."""
        reader = self._job.gate.reader
        found: dict[int, Result] = {}
        for channel_id, its_days in groupby(days, key=lambda day: day[0].channel_id):
            alone = Scope(frozenset({channel_id}), self._job.scope.unconfirmed)
            ids = [message.id for day in its_days for message in day]
            for start in range(0, len(ids), MAX_RECENT):
                page = await reader.messages(alone, ids[start:][:MAX_RECENT], TEXT_CHARS)
                found |= {message.id: message for message in page}
        return found

    async def _check_budget(self, chars: int) -> None:
        """Spend nothing on a summary that the budget cannot finish."""
        budget = self._assistant.budget
        await budget.settle(await budget.reserve(self._job.payer, chars // CHARS_PER_TOKEN), 0)

    async def _take_notes(self, stage: Stage) -> Sequence[Line]:
        guard = partial(self._job.check, stage.messages)
        try:
            notes = await stage.take_notes(self._job.payer, guard)
        except NoAnswerError as error:
            # One offensive message must not cost the reader every other channel and day.
            if error.failure not in (Failure.BLOCKED, Failure.EMPTY):
                raise
            self._failure = error.failure
            self.declined += stage.messages
            return ()
        await self._store.keep(stage, notes)
        return notes

    async def _merge(self, blocks: Sequence[Block]) -> Block:
        """Shrink to a quarter of a request, so that every round leaves fewer requests."""
        room = self._room // 4
        if len(blocks) == 1 and size(blocks[0], self._zone) <= room:
            return blocks[0]
        sources = Sources()
        text = write(blocks, self._by_id, sources, self._zone)
        request = f"{ask_for_notes(self._room, MAX_MERGED_NOTES)}\n\n{text}"
        completion = await self._assistant.run(
            MERGE, request, self._job.payer, guard=partial(self._job.check, sources)
        )
        if not (notes := read_notes(completion.text, sources)):
            raise NoAnswerError(Failure.EMPTY, "no cited note")
        return Notes("Notes on several channels or days", within(notes, room))


def _room(messages: Sequence[Result], tokens: int) -> int:
    """The characters of a request, which are fewer in a script that takes more tokens.

    They go down in steps, so that readers of much the same messages cut them into the same stages.
    """
    sample = " ".join(each.text for each in messages[:: len(messages) // _SAMPLED + 1])
    chars_per_token = (len(sample) + 1) / (estimate(sample) + 1)
    step = next((each for each in (CHARS_PER_TOKEN, 2, 1.4) if each <= chars_per_token), 0.9)
    return min(REQUEST_CHARS, int(tokens * step))


def _fits(messages: Sequence[Result], room: int) -> bool:
    return len(fitting(messages, room)) == len(messages)


async def _each(items: Sequence[_T], work: Callable[[_T], Awaitable[_R]]) -> list[_R]:
    """Work on a few items at a time. The first failure stops the others, and is raised."""
    slots = asyncio.Semaphore(PARALLEL_REQUESTS)

    async def in_turn(item: _T) -> _R:
        async with slots:
            return await work(item)

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(in_turn(item)) for item in items]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]

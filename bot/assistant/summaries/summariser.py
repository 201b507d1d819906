"""A summary from start to finish, for slash commands, schedules and the command line alike."""

import asyncio
from dataclasses import dataclass, replace
from time import monotonic
from zoneinfo import ZoneInfo

from bot.access.gate import PATIENCE_SECONDS, Gate, NewGate
from bot.assistant.basis import Basis, channel_revisions, stands, verify
from bot.assistant.budget import Payer
from bot.assistant.language import write_in
from bot.assistant.lines import Cited, Kind, Line
from bot.assistant.loop import MAX_SHRINKS, Assistant, Completion, Progress
from bot.assistant.models.chat import Failure, NoAnswerError, SourcesChangedError, TooLongError
from bot.assistant.sizing import CHARS_PER_TOKEN
from bot.assistant.summaries import sections
from bot.assistant.summaries.condenser import REQUEST_CHARS, Condenser, Job
from bot.assistant.summaries.notes import arrange, read_notes, without_empty_sections
from bot.assistant.summaries.prompts import FINAL
from bot.assistant.summaries.reading import Brief, Reading, Summary, last_visit, read
from bot.assistant.summaries.stages import StageStore
from bot.options.times import Period, parse_past_period
from bot.storage.zones import Zones
from searchlib import Library, Result, Scope
from tools.profiles import SUMMARY
from tools.sources import Sources
from tools.toolbox import Scopes, Toolbox
from tools.transcript import one_line

DEFAULT_PERIOD = "24h"
MODEL_SECONDS = 600  # Discord accepts the reply to a command for 900
MODEL_ATTEMPTS = 3  # another follows if access narrowed or a source changed during the last
PROGRESS_SECONDS = 2  # each report is an edit of a Discord message
_INSTRUCTION_TOKENS = 150  # the same for every reader, so that they share stages
MAX_LINES = 20
MAX_CHANNELS_NAMED = 20
TOO_SLOW = "the model ran out of time; asking again carries on from where it stopped"


@dataclass(eq=False)
class Summariser:
    _library: Library
    _assistant: Assistant
    _stages: StageStore
    _zones: Zones
    _new_gate: NewGate

    async def period(self, typed: str, server_id: int | None) -> Period:
        """A period as someone typed it, up to now at the latest."""
        return parse_past_period(typed, self._library.clock(), await self._zones.of(server_id))

    async def absence(
        self, scope: Scope, server_id: int, member_id: int, since: str | None
    ) -> Period:
        """From `since` as typed, or else from the member's last visit, up to now."""
        now = self._library.clock()
        if since:
            return Period((await self.period(since, server_id)).start, now)
        reader, zone = self._library.reader, await self._zones.of(server_id)
        return Period(await last_visit(reader, scope, member_id, now, zone), now)

    async def summarise(
        self,
        brief: Brief,
        scopes: Scopes,
        payer: Payer,
        progress: Progress | None = None,
        patience: float = PATIENCE_SECONDS,
        *,
        whole: bool = False,
    ) -> Summary:
        """Summarise under the reader's scope, which is checked again when the text is ready.

        `patience` is how many seconds Discord has to confirm the period's messages. With
        `whole`, a period that it does not confirm gives an empty summary, and costs no tokens.
        """
        deadline = asyncio.get_running_loop().time() + MODEL_SECONDS
        zone = await self._zones.of(payer.server_id)
        gate = self._new_gate(patience)
        paced = _paced(progress)
        for _ in range(MODEL_ATTEMPTS):
            before = await scopes()
            reading = await read(gate, before, brief)
            if whole and gate.left_out:
                return Summary(Cited((), {}), frozenset(), left_out=True)
            names = Basis(channels=await channel_revisions(gate, before, reading.channel_ids))
            gate.renew()
            job = Job(gate, brief, scopes, payer, paced, zone, reading, before, names)
            try:
                body, looked_up = await self._body(job, deadline)
            except SourcesChangedError:
                continue
            scope = await scopes()
            # A model's line may repeat what it does not cite, so dropping lines would not do.
            if before.channel_ids <= scope.channel_ids and await stands(gate, scope, names):
                break
        else:
            scope = await scopes()
            reading, looked_up = await read(gate, scope, brief), []
            body = await _fallback(brief, reading, "its sources kept changing while it was written")
        title = brief.title or await _title(gate, scope, brief.channel_ids)
        lines = [
            *sections.opening(replace(brief, title=title), reading),
            *([Line(gate.notice, Kind.NOTE)] if gate.notice else []),
            *sections.for_the_member(brief, reading),
            *body,
        ]
        cited = await verify(gate, scope, lines, [*looked_up, *reading.everything])
        cited = replace(cited, lines=without_empty_sections(cited.lines))
        return Summary(cited, reading.channel_ids, gate.left_out)

    async def _body(self, job: Job, deadline: float) -> tuple[list[Line], list[Result]]:
        """The summary's own lines, and the messages that the model was last shown."""
        if not job.reading.messages:
            return [], []
        sources = Sources()
        try:
            async with asyncio.timeout_at(deadline):
                return await self._written(job, sources), list(sources)
        except SourcesChangedError:
            raise
        except NoAnswerError as error:
            return await _fallback(job.brief, job.reading, error.failure.value), []
        except TimeoutError:
            return await _fallback(job.brief, job.reading, TOO_SLOW), []

    async def _written(self, job: Job, sources: Sources) -> list[Line]:
        if not self._assistant.available:
            raise NoAnswerError(Failure.NO_MODEL)
        gate, brief, zone, reading = job.gate, job.brief, job.zone, job.reading
        scope = replace(job.scope, channel_ids=reading.channel_ids)
        period = brief.period.start, brief.period.end
        toolbox = Toolbox(
            gate, scope, SUMMARY, sources, zone, period, job.scopes, lambda: gate.notice
        )
        completion, condenser = await self._fitted(job, sources, toolbox)
        if not (notes := read_notes(completion.text, sources)):
            raise NoAnswerError(Failure.EMPTY, "no cited line")
        if not (await verify(gate, job.scope, notes, list(sources))).lines:
            raise NoAnswerError(Failure.OVERTAKEN)  # or a busy period would pass for a quiet one
        own = {each.id for each in sources if each.channel_id in reading.own_channel_ids}
        lines = arrange(notes, first=lambda note: not own.isdisjoint(note.source_ids))
        lines += sections.declined(condenser.declined, zone)
        return [*lines, sections.CUT_SHORT] if completion.cut else lines

    async def _fitted(
        self, job: Job, sources: Sources, toolbox: Toolbox
    ) -> tuple[Completion, Condenser]:
        """Condense and summarise; and again in smaller requests, if one proves too long."""
        instructions = _instructions(job.brief, job.reading, job.zone)
        most, shrinks = REQUEST_CHARS // CHARS_PER_TOKEN, 0
        while True:
            room = await self._assistant.room(FINAL, toolbox.declarations)
            tokens = min(room - _INSTRUCTION_TOKENS, most)
            condenser = Condenser(job, self._assistant, self._stages, tokens)
            try:
                request = f"{instructions}\n\n{await condenser.material(sources)}"
                await job.progress("Writing the summary")
                completion = await self._assistant.run(
                    FINAL, request, job.payer, toolbox, guard=lambda: job.check(sources)
                )
            except TooLongError:
                most, shrinks = tokens // 2, shrinks + 1
                if shrinks > MAX_SHRINKS:
                    raise
                sources.clear()
            else:
                return completion, condenser


def _instructions(brief: Brief, reading: Reading, zone: ZoneInfo) -> str:
    start, end = (each.astimezone(zone) for each in (brief.period.start, brief.period.end))
    told = [
        f"The period is {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} ({zone.key}).",
        f"Write at most {MAX_LINES} lines, and far fewer if little happened.",
    ]
    if brief.question:
        told.append(f"The reader asked: {one_line(brief.question.text)}")
        told.append(write_in([brief.question.text], "that question"))
    else:
        told.append(write_in([message.text for message in reading.messages], "the messages"))
    own = {m.channel for m in reading.messages if m.channel_id in reading.own_channel_ids}
    if own:
        names = ", ".join(f"#{one_line(name)}" for name in sorted(own)[:MAX_CHANNELS_NAMED])
        told.append(f"The reader writes in these channels, which matter most: {names}")
    if brief.topics:
        topics = "; ".join(map(one_line, brief.topics))
        told.append(f"Lead with anything on the subjects that the reader follows: {topics}")
    return "\n".join(told)


async def _title(gate: Gate, scope: Scope, channel_ids: frozenset[int] | None) -> str:
    if channel_ids and len(channel_ids) == 1:
        only = replace(scope, channel_ids=scope.channel_ids & channel_ids)
        for channel in await gate.reader.channels(only):
            name = f"“{channel.name}”" if channel.kind.is_thread else f"#{channel.name}"
            return f"Summary of {name}"
    return "Summary"


async def _fallback(brief: Brief, reading: Reading, reason: str) -> list[Line]:
    return await asyncio.to_thread(sections.fallback, brief, reading, reason)


def _paced(progress: Progress | None) -> Progress:
    """Pass on one report every few seconds, and drop the others."""
    due = 0.0

    async def report(text: str) -> None:
        nonlocal due
        if progress and monotonic() >= due:
            due = monotonic() + PROGRESS_SECONDS
            await progress(text)

    return report

"""From a question to checked, cited lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from bot.access.gate import Gate
from bot.assistant import prompts
from bot.assistant.basis import Basis, basis_of, stands, verify
from bot.assistant.budget import Payer
from bot.assistant.citations import MAX_CHARS, cite, with_handles
from bot.assistant.covering import cover_progress
from bot.assistant.fallback import matching_conversations
from bot.assistant.focus import Focus, focus_of
from bot.assistant.language import write_in
from bot.assistant.lines import Kind, Line, source_ids
from bot.assistant.loop import Assistant, Progress
from bot.assistant.models.chat import Failure, NoAnswerError, SourcesChangedError
from bot.assistant.question import Exchange, Outcome, Question, Response
from bot.assistant.time_marks import as_readable
from searchlib import Result, Scope
from searchlib.text.references import linked_messages
from tools.profiles import QUESTION
from tools.sources import Shown, Sources
from tools.toolbox import Scopes, Toolbox
from tools.transcript import fitting, indented, loading_note, one_line, transcript

_ATTEMPTS = 2  # the second is for a model that had read something which changed meanwhile
_MARKER = rf"[*`]{{0,2}}{re.escape(prompts.NOT_FOUND)}[*`]{{0,2}}[:.]?"
_NOT_FOUND = re.compile(rf"\A{_MARKER}|^{_MARKER}\Z", re.IGNORECASE | re.MULTILINE)
_REFERENCES = 5
_REFERENCE_CHARS = 2000
_OPENING_PARTS = 6  # references, earlier turns and their sources each get this part of the context


@dataclass(eq=False)
class Answerer:
    """The work on one question."""

    _assistant: Assistant
    _gate: Gate
    _zone: ZoneInfo
    _question: Question
    _scopes: Scopes  # called before the work, during it and after it, since access can change
    _progress: Progress | None

    async def answer(self, history: Sequence[Exchange]) -> Response:
        """Answer with a model, or else with search results, labelled so.

        `history` is the conversation so far, oldest first; what no longer stands is left out.
        """
        gate = self._gate
        for attempt in range(1, _ATTEMPTS + 1):
            scope = await self._scopes()
            earlier = [each for each in history if await stands(gate, scope, each.basis)]
            gate.renew()
            try:
                response = await self._with_model(scope, earlier)
            except NoAnswerError as error:
                if isinstance(error, SourcesChangedError) and attempt < _ATTEMPTS:
                    continue
                gate.renew()
                response = await self._without_model(earlier, error.failure)
            break
        lines = response.cited.lines
        if gate.notice and not any(gate.notice in line.text for line in lines):
            lines = (*lines, Line(gate.notice, Kind.CAVEAT))
        cited = replace(response.cited, lines=lines)
        return replace(response, cited=cited, forgot=len(earlier) < len(history))

    async def _with_model(self, scope: Scope, earlier: Sequence[Exchange]) -> Response:
        if not self._assistant.available:
            raise NoAnswerError(Failure.NO_MODEL)
        gate, question, zone = self._gate, self._question, self._zone
        sources, inherited = Sources(), Basis()
        for exchange in earlier:
            inherited |= exchange.basis
        basis = inherited

        async def rechecked(*, finished: bool = False) -> Scope:
            nonlocal basis
            basis |= await basis_of(gate, scope, sources)
            now = await self._scopes()
            if not basis.channels.keys() <= now.channel_ids:
                # Any line may draw on the channel that was lost, whether or not it cites it.
                raise NoAnswerError(Failure.OVERTAKEN)
            # A finished answer only loses the lines of a message that it read and that changed.
            needed = Basis((inherited if finished else basis).messages, basis.channels)
            gate.renew()
            if not await stands(gate, now, needed):
                raise SourcesChangedError
            return now

        async def report(activity: str) -> None:
            if self._progress:
                await self._progress(cover_progress(activity, sources))

        completion = await self._assistant.run(
            prompts.QUESTION,
            await self._opening(scope, earlier, sources),
            Payer(question.server_id),
            Toolbox(gate, scope, QUESTION, sources, zone, None, rechecked, lambda: gate.notice),
            report,
            guard=rechecked,
        )
        now = await rechecked(finished=True)
        text, declined = _NOT_FOUND.subn("", completion.text.strip())
        if declined and not text.strip():
            text = "The history has no answer to this."
        written = cite(text, sources)
        cited = await verify(gate, now, written, list(sources))
        if len(cited.lines) < len(written) and not cited.sources:
            raise NoAnswerError(Failure.OVERTAKEN)
        if not cited.lines:
            raise NoAnswerError(Failure.EMPTY)

        lines = list(cited.lines)
        if not cited.sources:
            lines.append(Line("This answer cites no message.", Kind.NOTE))
        if completion.cut or len(completion.text) > MAX_CHARS:
            lines.append(Line("The answer was cut short.", Kind.NOTE))
        if loading := await loading_note(gate.reader, now):
            lines.append(Line(loading, Kind.CAVEAT))
        asked, _ = await gate.name_channels(now, question.text)
        outcome = self._outcome(found=bool(cited.sources) and not declined)
        return Response(asked, replace(cited, lines=tuple(lines)), basis, None, outcome)

    async def _without_model(self, earlier: Sequence[Exchange], failure: Failure) -> Response:
        gate, question = self._gate, self._question
        scope, sources = await self._scopes(), Sources()
        also = [exchange.question for exchange in earlier[-1:]]
        also += (message.text for message in await self._references(scope))
        focus = await self._focus(scope, sources)
        found = await focus.find(gate, scope, also)
        label, *quoted = matching_conversations(found.findings, failure, sources)
        lines = [label, *found.notes, *quoted]
        basis = await basis_of(gate, scope, sources)
        now = await self._scopes()
        if not basis.channels.keys() <= now.channel_ids:
            return await self._without_model(earlier, failure)
        asked, _ = await gate.name_channels(now, question.text)
        cited = await verify(gate, now, lines, list(sources))
        return Response(asked, cited, basis, failure, self._outcome(found=bool(cited.sources)))

    def _outcome(self, *, found: bool) -> Outcome:
        return Outcome.of(found=found, failed=self._gate.search_failed or self._gate.left_out)

    async def _focus(self, scope: Scope, sources: Sources) -> Focus:
        now = self._gate.library.clock().astimezone(self._zone)
        focus = await focus_of(self._gate, scope, self._question, now)
        sources.note(Shown(channels=focus.channel_ids))
        return focus

    async def _opening(self, scope: Scope, earlier: Sequence[Exchange], sources: Sources) -> str:
        """Write what the model knows before it calls a tool."""
        gate, question, zone = self._gate, self._question, self._zone
        room = await self._assistant.room(prompts.QUESTION, ()) * 3 // _OPENING_PARTS
        now = gate.library.clock().astimezone(zone)
        facts = [
            f"Now: {now:%A %Y-%m-%d %H:%M}. All times are in the server's zone, {zone.key}.",
            f"Asker: {one_line(question.asker)}"
            + (f" (id {question.asker_id})" if question.asker_id else ""),
        ]
        if question.channel:
            facts.append(f"Asked in: #{one_line(question.channel)}")
        if hint := (await self._focus(scope, sources)).hint:
            facts.append(hint)
        sections = ["\n".join(facts)]

        cited = source_ids(line for exchange in reversed(earlier) for line in exchange.lines)
        if found := fitting(await gate.reader.messages(scope, cited), room):
            sections.append(f"Messages cited earlier:\n{transcript(found, sources, zone)}")
        for exchange in earlier:
            share = room // len(earlier)
            answer = as_readable(with_handles(exchange.lines, sources), zone)
            sources.other_texts.update((exchange.question, answer))
            sections.append(
                f"Earlier question: {indented(exchange.question[:share])}\n"
                f"Your answer: {indented(answer[:share])}"
            )
        if found := fitting(await self._references(scope), room):
            sections.append(f"The question refers to:\n{transcript(found, sources, zone)}")

        text, named = await gate.name_channels(scope, question.text)
        sources.note(Shown(channels=named))
        sources.other_texts.add(text)
        sections.append(f"{write_in([text], 'the question')}\nQuestion: {indented(text)}")
        return "\n\n".join(sections)

    async def _references(self, scope: Scope) -> list[Result]:
        """The messages in scope that the question replies to or links."""
        ids = [*filter(None, [self._question.reply_to]), *linked_messages(self._question.text)]
        return await self._gate.reader.messages(scope, ids[:_REFERENCES], _REFERENCE_CHARS)

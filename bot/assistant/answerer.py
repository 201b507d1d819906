"""From a question to checked, cited lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from zoneinfo import ZoneInfo

from bot.access.gate import Gate
from bot.assistant import evidence, prompts
from bot.assistant.basis import Basis, basis_of, stands, verify
from bot.assistant.briefing import Briefing
from bot.assistant.budget import Payer
from bot.assistant.citations import MAX_CHARS, cite
from bot.assistant.covering import cover_progress
from bot.assistant.excerpts import QUOTED_HITS
from bot.assistant.fallback import matching_conversations
from bot.assistant.focus import Focus, Found, focus_of
from bot.assistant.lines import Kind, Line, source_ids
from bot.assistant.loop import Assistant, Progress
from bot.assistant.models.chat import Failure, NoAnswerError, SourcesChangedError
from bot.assistant.question import Exchange, Outcome, Question, Response
from searchlib import Result, Scope
from searchlib.text.references import linked_messages
from tools.profiles import QUESTION
from tools.sources import Shown, Sources
from tools.toolbox import Scopes, Toolbox
from tools.transcript import loading_note

_ATTEMPTS = 2  # the second is for a model that had read something which changed meanwhile
_MARKER = rf"[*`]{{0,2}}{re.escape(prompts.NOT_FOUND)}[*`]{{0,2}}[:.]?"
_NOT_FOUND = re.compile(rf"\A{_MARKER}|^{_MARKER}\Z", re.IGNORECASE | re.MULTILINE)
_REFERENCES = 5
_REFERENCE_CHARS = 2000


@dataclass(frozen=True, slots=True)
class _Search:
    """The question's own search, which code makes before any model is asked."""

    scope: Scope
    references: Sequence[Result]  # the messages in scope that the question replies to or links
    focus: Focus
    found: Found
    basis: Basis  # of the excerpts that a member would be shown


@dataclass(eq=False)
class Answerer:
    """The work on one question."""

    _assistant: Assistant
    _gate: Gate
    _zone: ZoneInfo
    _question: Question
    _scopes: Scopes  # called before the work, during it and after it, since access can change
    _progress: Progress | None
    _models_search: _Search | None = field(default=None, init=False)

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

    async def written(self) -> Response | None:
        """The model's answer to a question with no history, or None if no model gives one."""
        try:
            return await self._with_model(await self._scopes(), ())
        except NoAnswerError:
            return None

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

        briefing = await self._briefing(scope, earlier, sources)

        async def opening(room: int) -> str:
            return briefing.write(room, sources)

        completion = await self._assistant.run(
            prompts.QUESTION,
            opening,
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
        gate, scope, sources = self._gate, await self._scopes(), Sources()
        search = await self._reusable_search(scope) or await self._search(scope, earlier)
        label, *quoted = matching_conversations(search.found.findings, failure, sources)
        now = await self._scopes()
        if not search.basis.channels.keys() <= now.channel_ids:
            return await self._without_model(earlier, failure)
        asked, _ = await gate.name_channels(now, self._question.text)
        cited = await verify(gate, now, [label, *search.found.notes, *quoted], list(sources))
        outcome = self._outcome(found=bool(cited.sources))
        return Response(asked, cited, search.basis, failure, outcome)

    def _outcome(self, *, found: bool) -> Outcome:
        return Outcome.of(found=found, failed=self._gate.search_failed or self._gate.left_out)

    async def _search(
        self, scope: Scope, earlier: Sequence[Exchange], limit: int = QUOTED_HITS
    ) -> _Search:
        """Search for the question, with the one before it and the messages that it refers to."""
        gate, question = self._gate, self._question
        ids = [*question.leads, *filter(None, [question.reply_to]), *linked_messages(question.text)]
        references = await gate.reader.messages(scope, ids[:_REFERENCES], _REFERENCE_CHARS)
        also = [exchange.question for exchange in earlier[-1:]]
        also += (message.text for message in references)
        focus = await focus_of(gate, scope, question, gate.library.clock().astimezone(self._zone))
        found = await focus.find(gate, scope, also, limit)

        quoted = Sources()
        quoted.note(Shown(channels=focus.channel_ids))
        for excerpt in found.findings.excerpts:
            for message in excerpt.messages:
                quoted.handle(message)
        return _Search(scope, references, focus, found, await basis_of(gate, scope, quoted))

    async def _reusable_search(self, scope: Scope) -> _Search | None:
        """The search that was made for a model, if it was complete and has not been overtaken."""
        search, self._models_search = self._models_search, None
        if search is None or search.scope != scope:
            return None
        if self._gate.left_out or not search.found.findings.searched:
            return None
        return search if await stands(self._gate, scope, search.basis) else None

    async def _briefing(
        self, scope: Scope, earlier: Sequence[Exchange], sources: Sources
    ) -> Briefing:
        gate, question = self._gate, self._question
        search = self._models_search = await self._search(scope, earlier, evidence.HITS)
        focus, found = search.focus, search.found
        asked, named = await gate.name_channels(scope, question.text)
        sources.note(Shown(channels=named | focus.channel_ids))
        cited = source_ids(line for exchange in reversed(earlier) for line in exchange.lines)
        return Briefing(
            question,
            asked,
            focus.now,
            earlier,
            await gate.reader.messages(scope, cited),
            search.references,
            focus.hint,
            found.notes,
            await evidence.evidence_from(gate, scope, found.findings),
        )

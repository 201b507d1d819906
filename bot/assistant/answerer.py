"""From a question to checked, cited lines. The slash command and the command line both end here."""

from collections.abc import Sequence
from dataclasses import replace
from zoneinfo import ZoneInfo

from bot.assistant import prompts
from bot.assistant.budget import Payer
from bot.assistant.citations import MAX_CHARS, cite, verify, with_handles
from bot.assistant.exposure import covers, everything_shown
from bot.assistant.fallback import matching_conversations
from bot.assistant.lines import Kind, Line, source_ids
from bot.assistant.loop import Assistant, Progress
from bot.assistant.models.chat import Failure, NoAnswerError
from bot.assistant.question import Exchange, Question, Response
from searchlib import Library, Result, Scope
from searchlib.store.visible import channel_names
from searchlib.text.references import linked_messages, name_channels
from tools.loading import loading_note
from tools.profiles import QUESTION
from tools.sources import Shown, Sources
from tools.toolbox import Scopes, Toolbox
from tools.transcript import fitting, indented, one_line, transcript

_REFERENCES = 5
_REFERENCE_CHARS = 2000
_OPENING_PARTS = 6  # references, earlier turns and their sources each get this part of the context


class Answerer:
    def __init__(self, library: Library, assistant: Assistant) -> None:
        self.library = library
        self.assistant = assistant

    async def answer(
        self,
        question: Question,
        scopes: Scopes,
        history: Sequence[Exchange] = (),
        progress: Progress | None = None,
    ) -> Response:
        """Answer with a model, or else with search results, labelled so.

        `scopes` is called before the work, during it and after it, since access can change.
        `history` is the conversation so far, oldest first; what the scope no longer covers is
        left out.
        """
        scope = await scopes()
        earlier = [each for each in history if await covers(self.library.reader, scope, each.shown)]
        try:
            response = await self._with_model(question, scope, scopes, earlier, progress)
        except NoAnswerError as error:
            response = await self._without_model(question, scopes, earlier, error.failure)
        return replace(response, forgot=len(earlier) < len(history))

    async def named(self, text: str, scope: Scope) -> tuple[str, frozenset[int]]:
        """Name the channels in scope that a text mentions, and say which those were."""
        names = await channel_names(self.library.database, scope, [text])
        return name_channels(text, names), frozenset(names)

    async def _with_model(
        self,
        question: Question,
        scope: Scope,
        scopes: Scopes,
        earlier: Sequence[Exchange],
        progress: Progress | None,
    ) -> Response:
        if not self.assistant.available:
            raise NoAnswerError(Failure.NO_MODEL)
        library, sources = self.library, Sources()
        zone = await self.assistant.zones.of(question.server_id)

        async def rechecked() -> Scope:
            shown, now = await everything_shown(library, scope, sources, earlier), await scopes()
            if not shown.channels <= now.channel_ids:
                # Any line may draw on the channel that was lost, whether or not it cites it.
                raise NoAnswerError(Failure.OVERTAKEN)
            return now

        completion = await self.assistant.run(
            prompts.QUESTION,
            await self._opening(question, scope, earlier, sources, zone),
            Payer(question.server_id),
            Toolbox(library, scope, QUESTION, sources, zone, scopes=rechecked),
            progress,
        )
        shown, now = await everything_shown(library, scope, sources, earlier), await rechecked()
        written = cite(completion.text, sources)
        cited = await verify(library.reader, now, written)
        if source_ids(written) and not cited.sources:
            raise NoAnswerError(Failure.OVERTAKEN)
        if not cited.lines:
            raise NoAnswerError(Failure.EMPTY)

        lines = list(cited.lines)
        if not cited.sources:
            lines.append(Line("This answer cites no message.", Kind.NOTE))
        if completion.cut or len(completion.text) > MAX_CHARS:
            lines.append(Line("The answer was cut short.", Kind.NOTE))
        if loading := await loading_note(library.reader, now, zone):
            lines.append(Line(loading, Kind.CAVEAT))
        asked, _ = await self.named(question.text, now)
        return Response(asked, replace(cited, lines=tuple(lines)), shown, None)

    async def _without_model(
        self, question: Question, scopes: Scopes, earlier: Sequence[Exchange], failure: Failure
    ) -> Response:
        scope, sources = await scopes(), Sources()
        texts = [question.text, *(exchange.question for exchange in earlier[-1:])]
        texts += (message.text for message in await self._references(question, scope))
        zone = await self.assistant.zones.of(question.server_id)
        lines = await matching_conversations(
            self.library, scope, texts, failure, sources, zone, question.message_id
        )
        shown = await everything_shown(self.library, scope, sources)
        now = await scopes()
        if not shown.channels <= now.channel_ids:
            return await self._without_model(question, scopes, earlier, failure)
        asked, _ = await self.named(question.text, now)
        return Response(asked, await verify(self.library.reader, now, lines), shown, failure)

    async def _references(self, question: Question, scope: Scope) -> list[Result]:
        """The messages in scope that the question replies to or links."""
        ids = [*filter(None, [question.reply_to]), *linked_messages(question.text)]
        return await self.library.reader.messages(scope, ids[:_REFERENCES], _REFERENCE_CHARS)

    async def _opening(
        self,
        question: Question,
        scope: Scope,
        earlier: Sequence[Exchange],
        sources: Sources,
        zone: ZoneInfo,
    ) -> str:
        """Write what the model knows before it calls a tool."""
        room = self.assistant.context_chars // _OPENING_PARTS
        now = self.library.clock().astimezone(zone)
        facts = [
            f"Now: {now:%A %Y-%m-%d %H:%M}. All times are in the server's zone, {zone.key}.",
            f"Asker: {one_line(question.asker)}"
            + (f" (id {question.asker_id})" if question.asker_id else ""),
        ]
        if question.channel:
            facts.append(f"Asked in: #{one_line(question.channel)}")
        sections = ["\n".join(facts)]

        cited = source_ids(line for exchange in reversed(earlier) for line in exchange.lines)
        if found := fitting(await self.library.reader.messages(scope, cited), room):
            sections.append(f"Messages cited earlier:\n{transcript(found, sources, zone)}")
        for exchange in earlier:
            share = room // len(earlier)
            answer = with_handles(exchange.lines, sources)
            sections.append(
                f"Earlier question: {indented(exchange.question[:share])}\n"
                f"Your answer: {indented(answer[:share])}"
            )
        if found := fitting(await self._references(question, scope), room):
            sections.append(f"The question refers to:\n{transcript(found, sources, zone)}")

        text, named = await self.named(question.text, scope)
        sources.note(Shown(channels=named))
        sections.append(f"Question: {indented(text)}")
        return "\n\n".join(sections)

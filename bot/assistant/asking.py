"""A question from start to finish, however it was asked: its limit, its conversation, its turn."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from uuid import UUID, uuid4, uuid5

from bot.access.gate import NewGate
from bot.assistant.answerer import Answerer
from bot.assistant.basis import stands
from bot.assistant.feedback import Feedback, Setting
from bot.assistant.focus import focus_of
from bot.assistant.intent import read_question
from bot.assistant.lines import Cited, Kind, Line, source_ids
from bot.assistant.loop import Assistant, Progress
from bot.assistant.question import Exchange, Outcome, Question, Response
from bot.assistant.recap import recap
from bot.assistant.summaries.summariser import Summariser
from bot.assistant.turns import Turn, Turns
from bot.errors import UserError
from bot.storage.zones import Zones
from searchlib import Scope
from tools.toolbox import Scopes
from tools.transcript import loading_note

EXPIRED = (
    "I keep a conversation for 24 hours, unless part of it is edited or deleted, and this one is "
    "gone. Ask again with /ask."
)
UNCHECKED = "I could not check this answer's sources with Discord just now. Try again in a minute."


class QuestionChangedError(Exception):
    """For `scopes` to raise, if the message that asked is edited or deleted meanwhile."""


class _HistoryChangedError(Exception):
    """An earlier turn was withdrawn while its follow-up was being answered."""


@dataclass(frozen=True, slots=True)
class Answered:
    response: Response
    turn: Turn
    kept: bool  # whether the turn is stored, and so can be followed up


@dataclass(eq=False)
class Asking:
    _assistant: Assistant
    _summariser: Summariser
    _turns: Turns
    _feedback: Feedback
    _zones: Zones
    _new_gate: NewGate

    async def ask(
        self,
        question: Question,
        scopes: Scopes,
        progress: Progress | None = None,
        *,
        public: bool = False,
        parent_id: UUID | None = None,
        asked_in: int | None = None,
    ) -> Answered:
        """Answer a question. The operator's, which has no server, is neither limited nor kept.

        `parent_id` is the turn that it follows up, and `asked_in` the message that its words are
        from, if there is one.
        """
        server_id, asker_id = question.server_id or 0, question.asker_id or 0
        if server_id:
            await self._assistant.budget.admit(server_id, asker_id)
        history = partial(self._turns.history, parent_id, server_id, None if public else asker_id)
        response = await self._answer(question, scopes, progress, history)
        setting = Setting.PUBLIC if public else Setting.PRIVATE
        answered = await self.keep(question, response, setting, parent_id, asked_in)
        try:
            if asked_in:
                await scopes()  # Any later edit finds the turn, and deletes it.
        except (QuestionChangedError, UserError):
            await self._turns.remove(answered.turn.id)
            raise
        return answered

    async def written_answer(self, question: Question, scopes: Scopes) -> Response | None:
        """A model's answer that nobody asked the bot for, so it counts against no member."""
        gate, zone = self._new_gate(), await self._zones.of(question.server_id)
        return await Answerer(self._assistant, gate, zone, question, scopes, None).written()

    async def keep(
        self,
        question: Question,
        response: Response,
        setting: Setting,
        parent_id: UUID | None = None,
        asked_in: int | None = None,
    ) -> Answered:
        """Store a response as a turn, so that it can be followed up, and count it."""
        public = setting is not Setting.PRIVATE
        server_id, asker_id = question.server_id or 0, question.asker_id or 0
        lines = tuple(line for line in response.cited.lines if line.kind is not Kind.CAVEAT)
        exchange = Exchange(question.text, lines, response.basis)
        turn = Turn(
            uuid4(), parent_id, server_id, asker_id, public, question.reply_to, exchange, asked_in
        )
        if not server_id:
            return Answered(response, turn, kept=False)
        channel_id = question.channel_id or 0
        await self._feedback.record(turn.id, server_id, channel_id, setting, response.outcome)
        return Answered(response, turn, kept=await self._turns.add(turn))

    async def _answer(
        self,
        question: Question,
        scopes: Scopes,
        progress: Progress | None,
        history: Callable[[], Awaitable[list[Exchange]]],
    ) -> Response:
        earlier = await history()

        async def checked_scopes() -> Scope:
            if earlier and await history() != earlier:
                raise _HistoryChangedError
            return await scopes()

        gate, zone = self._new_gate(), await self._zones.of(question.server_id)
        now = gate.library.clock().astimezone(zone)
        if read_question(question.text, now, follows=bool(earlier or question.reply_to)).summary:
            focus = await focus_of(gate, await scopes(), question, now)
            return await recap(self._summariser, gate, question, focus, scopes, progress)
        answerer = Answerer(self._assistant, gate, zone, question, checked_scopes, progress)
        try:
            return await answerer.answer(earlier)
        except _HistoryChangedError:
            return await self._answer(question, scopes, progress, history)

    async def turn(self, turn_id: UUID, server_id: int, member_id: int) -> Turn:
        turn = await self._turns.get(turn_id, server_id, member_id)
        if turn is None:
            raise UserError(EXPIRED)
        return turn

    async def share(self, turn: Turn, scope: Scope, channel_id: int) -> Answered | None:
        """A public copy of a private answer, or None if the scope does not cover its basis."""
        gate, exchange = self._new_gate(), turn.exchange
        asked, _ = await gate.name_channels(scope, exchange.question)
        sources = await gate.reader.messages(scope, source_ids(exchange.lines))
        shareable = await stands(gate, scope, exchange.basis)
        if gate.left_out:
            raise UserError(UNCHECKED)
        if not shareable:
            return None
        lines = exchange.lines
        if loading := await loading_note(gate.reader, scope):
            lines += (Line(loading, Kind.CAVEAT),)
        # A turn of its own, so that whoever follows it up never reaches the private ones before it.
        shared = replace(turn, id=uuid5(turn.id, "shared"), parent_id=None, public=True)
        if not await self._turns.add(shared):
            raise UserError("This answer has been shared already.")
        await self._feedback.record(
            shared.id, turn.server_id, channel_id, Setting.SHARED, Outcome.FOUND
        )
        cited = Cited(lines, {message.id: message for message in sources})
        return Answered(Response(asked, cited, exchange.basis, None), shared, kept=True)

    async def forget(self, turn_id: UUID) -> None:
        await self._turns.remove(turn_id)

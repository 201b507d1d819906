"""Reply once to each new forum post that the history answers, and otherwise say nothing."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import discord
import structlog

from bot.access.control import AccessControl
from bot.access.discord_api import REQUEST_FAILURES
from bot.access.errors import AccessUnknownError, CannotPostError
from bot.access.gate import NewGate
from bot.assistant.asking import Answered, Asking
from bot.assistant.basis import Basis, revisions_of, stands
from bot.assistant.feedback import Setting
from bot.assistant.lines import Cited, Kind, Line
from bot.assistant.question import MAX_QUESTION_CHARS, Outcome, Question, Response
from bot.helpdesk.offers import Offer, offer_for
from bot.helpdesk.store import HelpdeskStore, NewPost
from bot.mirror.mirror import Mirror
from bot.posting.delivery import AUDIENCE_NOTE, Publisher
from bot.posting.replies import MessageReply, post
from searchlib import Result, Scope, SearchError

WORKERS = 3  # so that a slow model does not hold up the other posts
POLL_SECONDS = 2
AUTOMATIC = "This is an automatic reply. If it does not help, a member may still answer."
_LATEST_MESSAGES = 100

log = structlog.get_logger()


class _OvertakenError(Exception):
    """The post, or something that the reply draws on, has changed or could not be checked."""


@dataclass(eq=False)
class Responder:
    _client: discord.Client
    _store: HelpdeskStore
    _asking: Asking
    _access: AccessControl
    _mirror: Mirror
    _new_gate: NewGate
    _publisher: Publisher
    _buttons: Callable[[Answered], discord.ui.View]

    async def run(self) -> None:
        async with asyncio.TaskGroup() as workers:
            for _ in range(WORKERS):
                workers.create_task(self._work())

    async def tick(self) -> None:
        """Deal with every post that is due now."""
        while due := await self._store.claim_due([guild.id for guild in self._client.guilds]):
            try:
                await self._respond(due)
            except (CannotPostError, discord.NotFound, discord.Forbidden) as error:
                log.warning("A post got no reply", post=due.id, raised=type(error).__name__)
            except (_OvertakenError, AccessUnknownError, SearchError, *REQUEST_FAILURES):
                await self._store.release(due)
                continue
            except Exception:
                log.exception("The help desk failed on a post", post=due.id)
            await self._store.settle(due)

    async def _work(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                await self.tick()
            except SearchError as error:
                log.warning("Could not look for new forum posts", reason=str(error))

    async def _respond(self, due: NewPost) -> None:
        if not await self._store.has_room(due.server_id):
            log.info("The help desk has reached its hourly cap", server=due.server_id)
            return
        gate = self._new_gate()
        await self._mirror.flush()
        await gate.library.sync()
        scopes = partial(self._access.audience_scope, due.server_id, due.id)
        scope = await scopes()
        offer = await offer_for(gate, scope, due.forum_id, due.id)
        if offer is None:
            if gate.left_out or gate.search_failed:
                raise _OvertakenError
            return
        if await self._someone_replied(due, offer.post):
            return

        async def elsewhere() -> Scope:
            """The post must not be found as its own answer."""
            now = await scopes()
            if not await stands(self._new_gate(), now, Basis(revisions_of(offer.opening))):
                raise _OvertakenError
            return replace(now, channel_ids=now.channel_ids - {due.id})

        question = _question(due, offer)
        written = await self._asking.written_answer(question, elsewhere)
        if written and written.outcome is not Outcome.FOUND:
            if not offer.repeats:
                return  # The model has read the conversation, and finds no answer in it.
            written = None
        response = _response(question, offer, written)

        if written and await self._someone_replied(due, offer.post):
            return
        if not await stands(self._new_gate(), await elsewhere(), response.basis):
            raise _OvertakenError
        if await self._store.take_reply(due):
            await self._send(due, question, response)

    async def _someone_replied(self, due: NewPost, first: Result) -> bool:
        """Discord is asked, since the store lacks the bot's own messages and some members'."""
        thread = self._client.get_partial_messageable(due.id)
        async for message in thread.history(limit=_LATEST_MESSAGES):
            author = message.author
            is_person = not author.bot or message.webhook_id is not None
            if message.is_system() or author.id == first.author_id:
                continue
            if is_person or author == self._client.user:
                return True
        return False

    async def _send(self, due: NewPost, question: Question, response: Response) -> None:
        answered = await self._asking.keep(question, response, Setting.HELP_DESK, asked_in=due.id)
        thread = self._client.get_partial_messageable(due.id)
        [placeholder] = await post(thread, "…", nonce=f"help{due.id}")
        notes = (Line(f"{AUTOMATIC} {AUDIENCE_NOTE}", Kind.NOTE),)
        cited = replace(response.cited, lines=response.cited.lines + notes)
        await self._publisher.send(
            MessageReply(placeholder), cited, due.server_id, answered.turn, self._buttons(answered)
        )
        log.info("Replied to a forum post", post=due.id)


def _question(due: NewPost, offer: Offer) -> Question:
    return Question(
        offer.question[:MAX_QUESTION_CHARS],
        offer.post.author,
        due.server_id,
        offer.post.author_id,
        channel=offer.post.parent,
        channel_id=due.forum_id,
        message_id=offer.post.id,
        leads=tuple(each.best.id for each in offer.excerpts),
    )


def _response(question: Question, offer: Offer, written: Response | None) -> Response:
    """The model's answer, if there is one, above the earlier posts."""
    lines, sources, basis = offer.lines, {each.id: each for each in offer.read}, offer.basis
    if written:
        lines = (*(line for line in written.cited.lines if line.kind is Kind.PROSE), *lines)
        sources |= written.cited.sources
        basis |= written.basis
    return Response(question.text, Cited(lines, sources), basis, None)

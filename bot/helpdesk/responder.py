"""Reply once to each new forum post that the history answers, and otherwise say nothing."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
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
from bot.assistant.lines import Cited, Kind, Line, mark
from bot.assistant.question import MAX_QUESTION_CHARS, Outcome, Question, Response
from bot.helpdesk.offers import Offer, offer_for
from bot.helpdesk.store import HelpdeskStore, NewPost
from bot.mirror.mirror import Mirror
from bot.posting.delivery import AUDIENCE_NOTE, Publisher
from bot.posting.replies import MessageReply, post
from searchlib import Result, Scope, SearchError
from searchlib.text import spoilers
from searchlib.text.passages import cut
from searchlib.text.tags import says_solved
from tools.toolbox import Scopes

WORKERS = 3  # so that a slow model does not hold up the other posts
POLL_SECONDS = 2
AUTOMATIC = "This is an automatic reply. If it does not help, a member may still answer."
MENTION_POINTER = "I do not answer mentions in this channel. Use `/ask`: only you see the answer."
_LATEST_MESSAGES = 100
_QUESTION_CHARS = MAX_QUESTION_CHARS // 2  # with room for the bars that a cut spoiler gains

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
        offer = await offer_for(gate, await scopes(), due.forum_id, due.id)
        if gate.left_out or gate.search_failed:  # What is missing may be the fix.
            raise _OvertakenError
        if offer is None or not await self._still_waits(due, offer.post):
            return

        written = None
        # No member's own limit covers these tokens, so the model is asked once, within the cap.
        if await self._store.take_model(due):
            written = await self._written_answer(due, offer, scopes)
        if written and written.outcome is not Outcome.FOUND:
            if not offer.repeats:
                return  # The model has read the conversation, and finds no answer in it.
            written = None
        if not await self._still_waits(due, offer.post):
            return
        response = _response(offer, written)
        if not await stands(self._new_gate(), await scopes(), response.basis):
            raise _OvertakenError
        if await self._store.take_reply(due):
            await self._send(due, offer, response)

    async def _written_answer(self, due: NewPost, offer: Offer, scopes: Scopes) -> Response | None:
        async def elsewhere() -> Scope:
            """The post must not be found as its own answer."""
            now = await scopes()
            if not await stands(self._new_gate(), now, Basis(revisions_of(offer.opening))):
                raise _OvertakenError
            return replace(now, channel_ids=now.channel_ids - {due.id})

        return await self._asking.written_answer(_question(due, offer, offer.opening), elsewhere)

    async def _still_waits(self, due: NewPost, first: Result) -> bool:
        """Discord is asked, since the store lacks the bot's own messages and some members'."""
        thread = await self._client.fetch_channel(due.id)
        assert isinstance(thread, discord.Thread)
        solved = says_solved(tag.name for tag in thread.applied_tags)
        if thread.archived or thread.locked or solved or first.id != due.id:
            return False
        async for message in thread.history(limit=_LATEST_MESSAGES):
            author = message.author
            if message.is_system() or author.id == first.author_id:
                continue
            if author == self._client.user:
                if message.content != MENTION_POINTER:
                    return False
            elif not author.bot or message.webhook_id is not None:
                return False
        return True

    async def _send(self, due: NewPost, offer: Offer, response: Response) -> None:
        thread = self._client.get_partial_messageable(due.id)
        [placeholder] = await post(thread, "…", nonce=f"help{due.id}")
        notes = (Line(f"{AUTOMATIC} {AUDIENCE_NOTE}", Kind.NOTE),)
        cited = replace(response.cited, lines=response.cited.lines + notes)
        # A turn ends with one message, so it may keep the words of no other.
        question = _question(due, offer, [offer.post])
        try:
            answered = await self._asking.keep(
                question, response, Setting.HELP_DESK, asked_in=due.id
            )
            buttons = self._buttons(answered)
            await self._publisher.send(
                MessageReply(placeholder), cited, due.server_id, answered.turn, buttons
            )
        except Exception:
            with suppress(*REQUEST_FAILURES):
                await placeholder.delete()
            raise
        log.info("Replied to a forum post", post=due.id)


def _question(due: NewPost, offer: Offer, opening: Sequence[Result]) -> Question:
    """Discord reads each text alone, so a stray `||` in one must not uncover the next."""
    texts = [offer.post.channel, *(each.text for each in opening)]
    text = spoilers.write(stretch for each in texts for stretch in spoilers.read(f"{each}\n"))
    return Question(
        cut(text.strip(), _QUESTION_CHARS),
        offer.post.author,
        due.server_id,
        offer.post.author_id,
        channel=offer.post.parent,
        channel_id=due.forum_id,
        message_id=offer.post.id,
        leads=tuple(each.best.id for each in offer.excerpts),
    )


def _response(offer: Offer, written: Response | None) -> Response:
    """The model's answer, if there is one, above the earlier posts."""
    lines, sources = offer.lines, {each.id: each for each in (*offer.read, *offer.opening)}
    basis = offer.basis | Basis(revisions_of(offer.opening))
    if written:
        # The model may repeat what the asker wrote, so its lines stand or fall with that too.
        asked = "".join(mark(each.id, linked=False) for each in offer.opening)
        prose = (line for line in written.cited.lines if line.kind is Kind.PROSE)
        lines = (*(line.with_marks(asked) for line in prose), *lines)
        sources |= written.cited.sources
        basis |= written.basis
    return Response(offer.post.channel, Cited(lines, sources), basis, None)

"""Writing and sending one period's summary, from wherever an earlier attempt stopped."""

import asyncio
import hashlib
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import discord
import structlog

from bot.access.errors import AccessUnknownError
from bot.access.gate import NewGate
from bot.access.snapshot import with_categories
from bot.assistant.basis import Basis, fallen, revisions_of
from bot.assistant.budget import Payer
from bot.assistant.loop import Progress
from bot.assistant.summaries.reading import Brief
from bot.assistant.summaries.summariser import Summariser
from bot.posting.posts import Posts
from bot.posting.render import parts
from bot.posting.replies import post
from bot.schedules.claim import LEASE, Claim, Draft
from bot.schedules.recipients import Recipient
from searchlib import Scope

SEND_SECONDS = 120  # far inside the lease, so that no send is still under way at a takeover
CONFIRM_SECONDS = 30  # for Discord to confirm the messages; nobody is waiting, so it is long
WHOLE_WITHIN = timedelta(hours=1)  # a summary waits this long for messages that are unconfirmed
UNCONFIRMED = "Discord has not confirmed the period's messages yet."
CLOCK_SKEW = timedelta(minutes=5)  # allowed between this machine and Discord

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Delivery:
    """One claimed schedule, with the services that sending it takes."""

    client: discord.Client
    summariser: Summariser
    posts: Posts
    new_gate: NewGate
    claim: Claim
    recipient: Recipient

    async def run(
        self, now: datetime, *, on_request: bool = False, progress: Progress | None = None
    ) -> bool:
        """Send what is owed up to `now`, and say whether there was anything."""
        claim = self.claim
        draft = await claim.draft()
        # First, since a part that is on show must be recorded even if no more may be posted.
        found = draft is not None and await self.find_sent(draft)
        if found:
            await claim.mark_sent()
        if claim.schedule.removed:
            return False
        await self.recipient.scope()  # a recipient who is out of reach costs no tokens
        due = on_request or claim.schedule.due_at <= now
        if draft and not (found or draft.next_part) and due:
            await claim.reopen_period(draft)  # one post for all the periods that were missed
            draft = None
        if draft is None and not await self._write(now, on_request, progress):
            return False
        await self._send_rest()
        return True

    async def _write(self, now: datetime, on_request: bool, progress: Progress | None) -> bool:
        schedule = self.claim.schedule
        period = schedule.period(now, on_request=on_request)
        if period.start >= period.end:
            return False
        if (guild := self.client.get_guild(schedule.server_id)) is None:
            raise AccessUnknownError("I cannot see this server's channels just now.")
        brief = Brief(
            self.recipient.title(),
            period,
            schedule.source_ids and with_categories(guild, schedule.source_ids),
            schedule.member_id,
            schedule.topics,
        )
        # Any number of members may have a digest, so the reserve is kept for the channels.
        payer = Payer(schedule.server_id, scheduled=self.recipient.public)
        scopes = self.recipient.scope
        # From the first due time, since an hourly schedule's period never ends an hour ago.
        whole = on_request or now - schedule.due_at < WHOLE_WITHIN
        summary = await self.summariser.summarise(
            brief, scopes, payer, progress, CONFIRM_SECONDS, whole=whole
        )
        if summary.left_out and (summary.quiet or whole):
            raise AccessUnknownError(UNCONFIRMED)  # No later summary would cover them.
        cited = replace(summary.cited, lines=summary.cited.lines + self.recipient.closing)
        written = [] if summary.quiet else parts(cited)
        lines, revisions = [part.lines for part in written], revisions_of(cited.sources.values())
        await self.claim.close_period(period, summary.channel_ids, lines, revisions)
        return not summary.quiet

    async def _send_rest(self) -> None:
        while draft := await self.claim.draft():
            scope = await self.recipient.scope()
            if draft.channel_ids <= scope.channel_ids:
                await self._send(draft, scope)
                await self.claim.mark_sent()
            elif draft.next_part:
                log.warning("Withheld the rest of a summary", schedule=self.claim.schedule.id)
                await self.claim.abandon_draft()
            else:
                await self.claim.reopen_period(draft)
                raise AccessUnknownError("Permissions have just changed. I will write it again.")

    async def _send(self, draft: Draft, scope: Scope) -> None:
        gate = self.new_gate(CONFIRM_SECONDS)
        gone = (await fallen(gate, scope, Basis(draft.revisions))).messages
        if gate.left_out:
            raise AccessUnknownError(UNCONFIRMED)
        lines = [line for line in draft.lines if gone.isdisjoint(line.source_ids)]
        if not (content := "\n".join(line.text for line in lines).strip()):
            return
        channel = await self.recipient.channel()
        signature = _signature(content)
        await self.claim.mark_sending(signature)
        nonce = _signature(f"{self.claim.schedule.id} at {draft.start} is {signature}")
        async with asyncio.timeout(SEND_SECONDS):
            [message] = await post(channel, content, nonce=nonce)
        await self._record(message.id, signature, replace(draft, lines=tuple(lines)))

    async def find_sent(self, draft: Draft) -> bool:
        """Read the destination for a part that Discord may have taken just before a failure."""
        if draft.sending_at is None or draft.signature is None:
            return False
        if draft.post_id:
            await self._record(draft.post_id, draft.signature, draft)
            return True
        channel = await self.recipient.channel()
        async for message in channel.history(
            limit=None, after=draft.sending_at - CLOCK_SKEW, before=draft.sending_at + LEASE
        ):
            if message.author == self.client.user and (
                _signature(message.content) == draft.signature
            ):
                await self._record(message.id, draft.signature, draft)
                return True
        return False

    async def _record(self, post_id: int, signature: str, draft: Draft) -> None:
        # First, since a recorded post may be corrected, and then no longer matches its signature.
        await self.claim.note_post(signature, post_id)
        schedule = self.claim.schedule
        if schedule.channel_id is not None:
            await self.posts.record(
                schedule.server_id, schedule.channel_id, post_id, draft.lines, draft.revisions
            )


def _signature(content: str) -> str:
    """Of letters and digits alone, since Discord trims spaces and drops some unseen characters."""
    return hashlib.sha256(re.sub(r"\W", "", content).encode()).hexdigest()[:20]

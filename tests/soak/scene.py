"""Everything in one run, and the life that goes on in it whatever fails."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from random import Random

import psycopg

from bot.helpdesk import store as helpdesk
from bot.schedules.claim import LEASE
from tests.fakes.discord_loopback import LoopbackDiscord, until
from tests.soak.community import NEWS, Community
from tests.soak.forum import Forum
from tests.soak.machine import Machine
from tests.soak.providers import Provider

PATIENCE = 60  # seconds, for any one recovery
_WRITES_A_SECOND = 10
_QUESTIONS_A_SECOND = 1
_SECONDS_A_POST = 3
_LONGEST_WAIT = 10  # seconds; a killed bot never answers
_PERIOD = timedelta(seconds=8)
_SHORT_LEASE = timedelta(seconds=10)


class StuckError(Exception):
    """Something did not happen in time."""


@dataclass
class Scene:
    discord: LoopbackDiscord
    community: Community
    forum: Forum
    machine: Machine
    model: Provider
    embedder: Provider
    random: Random = field(default_factory=Random)  # for the details of faults
    posts: list = field(default_factory=list)  # (channel id, text) of each summary's parts
    during_outages: dict = field(default_factory=dict)  # message id: whether it was recovered
    last_word: str = ""  # News with a later word was written after the faults.
    last_post: int = 0  # likewise, for the forum's posts

    def replied_again(self):
        return any(post_id > self.last_post for post_id in self.forum.replies)

    def told_news(self, after=""):
        """The places where a summary has told of news with a later word than this."""
        return {
            channel_id
            for channel_id, text in self.posts
            if any(word > after for word in NEWS.findall(text))
        }

    def note_post(self, event, payload):
        if self.is_summary(event, payload):
            self.posts.append((int(payload["channel_id"]), payload["content"]))

    def is_summary(self, event, payload):
        """Where nobody asks it anything, the bot posts only summaries and digests' greetings."""
        return (
            event == "MESSAGE_CREATE"
            and payload["type"] == 0  # The fake makes the bot the author of system messages.
            and int(payload["author"]["id"]) == self.discord.backend.bot_user.id
            and int(payload["channel_id"]) != self.community.general.id
            and not self.forum.is_reply(event, payload)
        )

    async def expect(self, what, condition, seconds=PATIENCE):
        async def unless_down():
            with suppress(psycopg.OperationalError):
                value = condition()
                if value := await value if asyncio.iscoroutine(value) else value:
                    return value
            if not self.machine.alive:
                raise StuckError(f"the bot exited with {self.machine.bot.returncode} before {what}")
            await asyncio.sleep(0.1)
            return None

        try:
            return await until(unless_down, seconds)
        except TimeoutError:
            raise StuckError(f"{seconds} s passed before {what}") from None

    async def start_bot(self):
        sessions = self.discord.gateway.identified
        await self.machine.start()
        await self.expect("it connected", lambda: self.discord.gateway.identified > sessions)

    async def probe(self):
        """Return once a member can find a message that is written now."""
        community, word = self.community, self.community.new_word()
        message = community.say(community.general, word)

        async def found():
            await asyncio.sleep(0.3)
            result = await community.command(community.ana, "search", query=word, mode="keyword")
            with suppress(TimeoutError):
                await until(lambda: answer_to(result), 4)
            return str(message.id) in answer_to(result)

        await self.expect("a new message could be found", found)

    async def write(self):
        while True:
            self.community.write()
            await asyncio.sleep(1 / _WRITES_A_SECOND)

    async def ask(self, random):
        while True:
            result = await self.community.ask(random)
            await _pause(1 / _QUESTIONS_A_SECOND, partial(answer_to, result))

    async def use_the_forum(self, random):
        while True:
            post_id = self.forum.open_post(random)
            await _pause(_SECONDS_A_POST, partial(self._is_settled, post_id))
            await self.forum.mark(random)
            await self.forum.vote(random)

    async def _is_settled(self, post_id):
        await asyncio.sleep(0.5)
        with suppress(psycopg.OperationalError):
            sql = "SELECT FROM helpdesk_posts WHERE id = %s AND due_at IS NULL"
            return await self.machine.rows(sql, [post_id])

    async def watch(self):
        while True:
            self.machine.measure()
            self.machine.read_files()
            await asyncio.sleep(0.5)

    async def hurry_schedules(self):
        """Make periods, pauses and leases, which last from minutes to days, end in seconds."""
        while True:
            with suppress(psycopg.OperationalError):
                if await self.machine.rows(
                    """UPDATE schedules SET held_until = now() - interval '1 minute'
                    WHERE held_until BETWEEN now() AND now() + %s OR
                        claim IS NULL AND held_until > now() RETURNING id""",
                    [LEASE - _SHORT_LEASE],
                ):
                    self.discord.backend.nonces.clear()  # Discord keeps them for less than a lease.
                await self.machine.rows(
                    """UPDATE schedules SET due_at = greatest(now(), covered_to + %(period)s)
                    WHERE claim IS NULL AND due_at > now() + %(period)s RETURNING id""",
                    {"period": _PERIOD},
                )
                await self.machine.rows(
                    """UPDATE helpdesk_posts SET due_at = now() WHERE due_at
                    BETWEEN now() + interval '5 minutes' AND now() + %s RETURNING id""",
                    [helpdesk.LEASE - _SHORT_LEASE],
                )
            await asyncio.sleep(1)


async def _pause(seconds, is_done):
    """Rest for as long as the bot worked, or on a slow machine its work would only pile up."""
    began = time.monotonic()
    with suppress(TimeoutError):
        await until(is_done, _LONGEST_WAIT)
        await asyncio.sleep(time.monotonic() - began)
    await asyncio.sleep(began + seconds - time.monotonic())


def answer_to(result):
    """The reply to a command, or nothing while it only says that work is under way."""
    text = result.response.content if result.response else ""
    return "" if text.endswith("…") else text

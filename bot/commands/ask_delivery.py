"""Send an answer part by part, keeping its turn and a record of what is public."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Self

import discord

from bot.assistant.lines import Cited, Kind, Line, plain
from bot.assistant.posts import Posts
from bot.assistant.turns import Turn
from bot.commands.ask_buttons import answer_buttons
from bot.commands.ask_render import parts
from bot.commands.markup import shorten
from bot.commands.replies import NOBODY, Reply, post

AUDIENCE_NOTE = "Drawn only from what everyone who can see this channel can read."
_ECHO_CHARS = 300


@dataclass(frozen=True, slots=True)
class MessageReply:
    """What Reply is to an interaction, for a question that was asked in a message."""

    placeholder: discord.Message

    @classmethod
    async def begin(cls, question: discord.Message, text: str) -> Self:
        [placeholder] = await post(question.channel, text, reference=question)
        return cls(placeholder)

    async def progress(self, text: str) -> None:
        await self.finish(text)

    async def finish(self, text: str, view: discord.ui.View | None = None) -> list[discord.Message]:
        # Unless told again, discord.py lifts the suppression of embeds on every edit.
        edit = self.placeholder.edit(
            content=text, view=view, suppress=True, allowed_mentions=NOBODY
        )
        return [await edit]

    async def add(self, text: str, view: discord.ui.View | None = None) -> list[discord.Message]:
        return await post(self.placeholder.channel, text, view)

    async def abandon(self, text: str) -> None:
        with suppress(discord.HTTPException):
            await self.finish(text)


def echoed(question: str, asker: str, public: bool) -> str:
    short = shorten(" ".join(question.split()), _ECHO_CHARS)
    return f"{asker} asked: {short}" if public else short


def framed(cited: Cited, title: str | None, notes: Sequence[str] = (), *, public: bool) -> Cited:
    head = [Line(plain(title), Kind.HEADING)] if title else []
    foot = [Line(note, Kind.NOTE) for note in (*notes, *[AUDIENCE_NOTE] * public)]
    return replace(cited, lines=(*head, *cited.lines, *foot))


async def deliver(
    reply: Reply | MessageReply,
    turn: Turn,
    cited: Cited,
    posts: Posts,
    zone: tzinfo,
    *,
    placeholder: bool = True,
) -> None:
    """Send the parts, the first in place of the placeholder and the last with the buttons."""
    pieces = parts(cited, zone)
    for number, part in enumerate(pieces):
        send = reply.finish if placeholder and not number else reply.add
        [sent] = await send(part.content, answer_buttons(turn) if part is pieces[-1] else None)
        if turn.public:
            await posts.record(turn.server_id, sent.channel.id, sent.id, part.lines, turn.id)

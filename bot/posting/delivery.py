"""Send cited lines part by part, keeping a record of what is public."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import partial
from typing import ClassVar, Self
from uuid import UUID

import discord

from bot.assistant.basis import revisions_of
from bot.assistant.lines import Cited, Kind, Line, plain
from bot.assistant.loop import Progress
from bot.posting.markup import escape_name, shorten
from bot.posting.posts import Posts
from bot.posting.render import parts
from bot.posting.replies import NOBODY, Reply, post
from searchlib.text.spoilers import one_line

AUDIENCE_NOTE = "Drawn only from what everyone who can see this channel can read."
PRIVATE_INSTEAD = "Only you can see this, because I cannot answer in public here."
_ECHO_CHARS = 300
_ACTIVITY_CHARS = 120


@dataclass(frozen=True, slots=True)
class MessageReply:
    """What Reply is to an interaction, for a question that was asked in a message."""

    placeholder: discord.Message
    public: ClassVar[bool] = True

    @classmethod
    async def begin(cls, question: discord.Message, text: str) -> Self:
        [placeholder] = await post(question.channel, text, reference=question)
        return cls(placeholder)

    async def progress(self, text: str) -> None:
        await self.finish(text)

    async def finish(self, text: str, view: discord.ui.View | None = None) -> list[discord.Message]:
        await _fill(self.placeholder, text, view)
        return [self.placeholder]

    async def add(self, text: str, view: discord.ui.View | None = None) -> list[discord.Message]:
        return await post(self.placeholder.channel, text, view)

    async def abandon(self, text: str) -> None:
        with suppress(discord.HTTPException):
            await self.finish(text)


def progress_in(reply: Reply | MessageReply) -> Progress:
    async def progress(activity: str) -> None:
        with suppress(discord.HTTPException):  # a lost report is no reason to stop the work
            await reply.progress(f"{escape_name(shorten(activity, _ACTIVITY_CHARS))}…")

    return progress


def echoed(question: str, asker: str, public: bool) -> str:
    short = shorten(one_line(question), _ECHO_CHARS)
    return one_line(short, f"{asker} asked: ") if public else short


def framed(cited: Cited, title: str | None, notes: Sequence[str] = (), *, public: bool) -> Cited:
    head = [Line(plain(title), Kind.HEADING)] if title else []
    foot = [Line(note, Kind.NOTE) for note in (*notes, *[AUDIENCE_NOTE] * public)]
    return replace(cited, lines=(*head, *cited.lines, *foot))


async def deliver(
    reply: Reply | MessageReply,
    cited: Cited,
    zone: tzinfo,
    posts: Posts,
    server_id: int,
    turn_id: UUID | None = None,
    buttons: discord.ui.View | None = None,
    *,
    question_id: int | None = None,
    placeholder: bool = True,
) -> None:
    """Send the parts, the first in place of the placeholder and the last with the buttons.

    A public part is recorded under the id of an empty message, and only then put into it. So
    wherever a crash falls, no line is on show that could not be retracted.
    """
    pieces, revisions = parts(cited, zone), revisions_of(cited.sources.values())
    for number, part in enumerate(pieces):
        first, view = placeholder and not number, buttons if part is pieces[-1] else None
        if not reply.public:
            await (reply.finish if first else reply.add)(part.content, view)
            continue
        message = await _placeholder(reply) if first else (await reply.add("…"))[0]
        await posts.record(
            server_id,
            message.channel.id,
            message.id,
            part.lines,
            revisions,
            turn_id,
            question_id,
            hold=True,
        )
        await (reply.finish if first else partial(_fill, message))(part.content, view)
        await posts.release(message.id, part.lines, revisions)


async def _placeholder(reply: Reply | MessageReply) -> discord.Message:
    if isinstance(reply, MessageReply):
        return reply.placeholder
    return await reply.interaction.original_response()


async def _fill(message: discord.Message, text: str, view: discord.ui.View | None) -> None:
    if isinstance(message, discord.WebhookMessage):
        await message.edit(content=text, view=view, allowed_mentions=NOBODY)
    else:
        # Unless told again, discord.py lifts the suppression of embeds on this kind of edit.
        await message.edit(content=text, view=view, allowed_mentions=NOBODY, suppress=True)

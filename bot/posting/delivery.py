"""Send cited lines part by part, keeping a record of what is public."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import discord

from bot.assistant.basis import revisions_of
from bot.assistant.lines import Cited, Kind, Line, plain
from bot.assistant.loop import Progress
from bot.assistant.turns import Turn
from bot.posting.markup import escape_name, shorten
from bot.posting.posts import Posts
from bot.posting.render import parts
from bot.posting.replies import MessageReply, Reply, fill
from searchlib.text.spoilers import one_line

AUDIENCE_NOTE = "Drawn only from what everyone who can see this channel can read."
PRIVATE_INSTEAD = "Only you can see this, because I cannot answer in public here."
_ECHO_CHARS = 300
_ACTIVITY_CHARS = 120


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
    foot = [Line(note, Kind.NOTE) for note in notes]
    if public:
        foot.append(Line(AUDIENCE_NOTE, Kind.NOTE))
    return replace(cited, lines=(*head, *cited.lines, *foot))


@dataclass(eq=False)
class Publisher:
    _posts: Posts

    async def send(
        self,
        reply: Reply | MessageReply,
        cited: Cited,
        server_id: int,
        turn: Turn | None = None,
        buttons: discord.ui.View | None = None,
        placeholder: bool = True,
    ) -> None:
        """Send the parts, the first in place of the placeholder and the last with the buttons.

        A public part is recorded under the id of an empty message, and only then put into it. So
        wherever a crash falls, no line is on show that could not be retracted.
        """
        pieces = parts(cited)
        revisions = revisions_of(cited.sources.values())
        asked_by = (turn.id, turn.message_id) if turn else (None, None)
        for part in pieces:
            first = placeholder and part is pieces[0]
            view = buttons if part is pieces[-1] else None
            if not reply.public:
                await (reply.finish if first else reply.add)(part.content, view)
                continue
            post = await _placeholder(reply) if first else (await reply.add("…"))[0]
            await self._posts.record(
                server_id, post.channel.id, post.id, part.lines, revisions, *asked_by, hold=True
            )
            await (reply.finish if first else partial(fill, post))(part.content, view)
            await self._posts.release(post.id, part.lines, revisions)


async def _placeholder(reply: Reply | MessageReply) -> discord.Message:
    if isinstance(reply, MessageReply):
        return reply.placeholder
    return await reply.interaction.original_response()

"""Send text of any length to Discord: it pings nobody, previews nothing, and stays private."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import discord

from bot.posting.markup import shorten
from bot.posting.splitting import MESSAGE_CHARS, split

NOBODY = discord.AllowedMentions.none()
_QUIET: dict[str, Any] = {"allowed_mentions": NOBODY, "suppress_embeds": True}

_Part = tuple[str, dict[str, Any]]  # one message's text, and what else is sent with it


@dataclass(frozen=True, slots=True)
class Reply:
    """A reply that shows progress and is then replaced by its result.

    It starts as a real message and not as a deferral, because an edit cannot suppress embeds
    and can only keep the flag that the message was sent with.
    """

    interaction: discord.Interaction
    public: bool

    @classmethod
    async def begin(
        cls, interaction: discord.Interaction, text: str = "Working…", *, public: bool = False
    ) -> Self:
        await interaction.response.send_message(
            shorten(text, MESSAGE_CHARS), ephemeral=not public, **_QUIET
        )
        reply = cls(interaction, public)
        interaction.extras["unfinished"] = reply  # the error handler replaces its placeholder
        return reply

    async def progress(self, text: str) -> None:
        await self.interaction.edit_original_response(
            content=shorten(text, MESSAGE_CHARS), allowed_mentions=NOBODY
        )

    async def finish(self, text: str, view: discord.ui.View | None = None) -> None:
        (first, extras), *rest = _parts(text, view)
        await self.interaction.edit_original_response(
            content=first, allowed_mentions=NOBODY, view=extras.get("view")
        )
        self.interaction.extras.pop("unfinished", None)
        await self._follow(rest)

    async def add(self, text: str, view: discord.ui.View | None = None) -> list[discord.Message]:
        """Send further messages, as private as the first."""
        return await self._follow(_parts(text, view))

    async def _follow(self, parts: list[_Part]) -> list[discord.Message]:
        return [
            await self.interaction.followup.send(
                part, ephemeral=not self.public, wait=True, **_QUIET, **extras
            )
            for part, extras in parts
        ]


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

    async def finish(self, text: str, view: discord.ui.View | None = None) -> None:
        await fill(self.placeholder, text, view)

    async def add(self, text: str, view: discord.ui.View | None = None) -> list[discord.Message]:
        return await post(self.placeholder.channel, text, view)


async def fill(message: discord.Message, text: str, view: discord.ui.View | None) -> None:
    if isinstance(message, discord.WebhookMessage):
        await message.edit(content=text, view=view, allowed_mentions=NOBODY)
    else:
        # Unless told again, discord.py lifts the suppression of embeds on this kind of edit.
        await message.edit(content=text, view=view, allowed_mentions=NOBODY, suppress=True)


async def send_private(
    interaction: discord.Interaction, text: str, view: discord.ui.View | None = None
) -> None:
    """Answer one person alone, whatever was sent for this interaction before."""
    if interaction.response.type is discord.InteractionResponseType.deferred_channel_message:
        await _settle_public_deferral(interaction)
    for part, extras in _parts(text, view):
        if interaction.response.is_done():
            await interaction.followup.send(part, ephemeral=True, **_QUIET, **extras)
        else:
            await interaction.response.send_message(part, ephemeral=True, **_QUIET, **extras)


async def post(
    destination: discord.abc.Messageable,
    text: str,
    view: discord.ui.View | None = None,
    reference: discord.Message | None = None,
    nonce: str | None = None,
) -> list[discord.Message]:
    """Send ordinary messages. Discord drops a repeat with the same nonce for a few minutes."""
    sent = []
    for number, (part, extras) in enumerate(_parts(text, view)):
        if reference and not number:
            extras["reference"] = reference.to_reference(fail_if_not_exists=False)
        if nonce:
            extras["nonce"] = f"{nonce}.{number}" if number else nonce
        sent.append(await destination.send(part, **_QUIET, **extras))
    return sent


async def _settle_public_deferral(interaction: discord.Interaction) -> None:
    # The first follow-up takes over a deferral's placeholder, and would be as public as that is.
    placeholder = await interaction.original_response()
    if not placeholder.flags.ephemeral and not placeholder.content:
        await interaction.edit_original_response(content="Answered privately.")


def _parts(text: str, view: discord.ui.View | None) -> list[_Part]:
    parts: list[_Part] = [(part, {}) for part in split(text) or ["…"]]
    if view is not None:
        parts[-1][1]["view"] = view
    return parts

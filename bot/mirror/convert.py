"""discord.py's channels and messages as the library's records, and which of them are stored."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime

import charset_normalizer
import discord

from bot.access.discord_api import is_bot
from bot.access.snapshot import can_read
from bot.mirror.text import Attachment, Embed, MessageParts, compose_text, persona
from searchlib import Author, Channel, ChannelKind, Message
from searchlib.text.spoilers import covered

Place = discord.abc.GuildChannel | discord.Thread

_KINDS = {
    discord.ChannelType.voice: ChannelKind.VOICE,
    discord.ChannelType.stage_voice: ChannelKind.VOICE,
    discord.ChannelType.forum: ChannelKind.FORUM,
    discord.ChannelType.media: ChannelKind.FORUM,
    discord.ChannelType.category: ChannelKind.CATEGORY,
    discord.ChannelType.public_thread: ChannelKind.THREAD,
    discord.ChannelType.news_thread: ChannelKind.THREAD,
    discord.ChannelType.private_thread: ChannelKind.PRIVATE_THREAD,
}
_WRITTEN = {
    discord.MessageType.default,
    discord.MessageType.reply,
    discord.MessageType.chat_input_command,
    discord.MessageType.context_menu_command,
}
MAX_BYTES = 512 * 1024  # for all of a message's files together
_DOWNLOAD_SECONDS = 20
_TEXT_NAME = re.compile(
    r"\.(txt|md|rst|log|[ct]sv|json|ya?ml|toml|ini|cfg|conf|xml|diff|patch|sql|sh|py|[jt]s|rs|go"
    r"|[ch]|cpp|cs|java|kt|rb|lua)$",
    re.IGNORECASE,
)


def to_channel(place: Place, seen_at: datetime) -> Channel:
    kind = _KINDS.get(place.type, ChannelKind.TEXT)
    if isinstance(place, discord.Thread):
        tags = tuple(tag.name for tag in place.applied_tags)
        return Channel(
            place.id, place.guild.id, place.name, kind, place.parent_id, "", tags, seen_at
        )
    topic = getattr(place, "topic", None) or ""
    return Channel(
        place.id, place.guild.id, place.name, kind, place.category_id, topic, (), seen_at
    )


def lineage(place: Place) -> Iterator[Place]:
    """Yield a place and what contains it, since an exclusion may name any of them.

    A channel hidden from the bot is left out: Discord sends it with a made-up name.
    """
    channel = place.parent if isinstance(place, discord.Thread) else place
    for each in (channel.category, channel) if channel else ():
        if each and each.guild.me and each.permissions_for(each.guild.me).view_channel:
            yield each
    if isinstance(place, discord.Thread):
        yield place


def readable(channel: discord.abc.GuildChannel) -> bool:
    """Whether Discord gives the bot this channel's history."""
    return channel.guild.me is not None and can_read(channel.guild.me, channel)


def message_channels(guild: discord.Guild) -> list[discord.abc.GuildChannel]:
    return [each for each in guild.channels if not isinstance(each, discord.CategoryChannel)]


def available(client: discord.Client, server_id: int) -> discord.Guild | None:
    """Look a server up afresh: discord.py replaces its whole cache at each new session."""
    guild = client.get_guild(server_id)
    return guild if guild and not guild.unavailable and guild.me else None


def storable(message: discord.Message, client: discord.Client) -> bool:
    """False for Discord's notices, and for the bot's own words, lest it cite itself."""
    return message.type in _WRITTEN and not is_bot(client, message.author.id)


def to_message(
    message: discord.Message, seen_at: datetime, files: Mapping[int, str] | None = None
) -> Message:
    """`files` holds the contents of text attachments, by their ids."""
    reference = message.reference if message.type is discord.MessageType.reply else None
    return Message(
        id=message.id,
        channel_id=message.channel.id,
        author=_author(message),
        text=compose_text(_parts(message, files or {}), _Names(message)),
        sent_at=message.created_at,
        edited_at=message.edited_at,
        reply_to=reference.message_id if reference else None,
        mentions=tuple(user.id for user in message.mentions),
        pinned=message.pinned,
        has_file=bool(attachments(message)),
        seen_at=seen_at,
    )


def to_author(user: discord.User | discord.Member) -> Author:
    hidden = user.global_name if user.global_name not in (user.display_name, user.name) else None
    return Author(user.id, user.display_name, user.name, user.bot, hidden or "")


def attachments(message: discord.Message) -> list[discord.Attachment]:
    forwarded = (each for forward in message.message_snapshots for each in forward.attachments)
    return [*message.attachments, *forwarded]


def _author(message: discord.Message) -> Author:
    # Replies to commands come through a webhook too, but a bot wrote them.
    if message.webhook_id and message.content and not message.interaction_metadata:
        return persona(message.guild.id if message.guild else 0, message.author.name)
    return to_author(message.author)


def _parts(
    source: discord.Message | discord.MessageSnapshot, files: Mapping[int, str]
) -> MessageParts:
    whole = source if isinstance(source, discord.Message) else None
    poll = whole.poll if whole else None
    return MessageParts(
        content=source.content,
        embeds=tuple(map(_embed, source.embeds)),
        poll=(poll.question, *(answer.text or "" for answer in poll.answers)) if poll else (),
        components=tuple(_component_texts(source.components)),
        stickers=tuple(sticker.name for sticker in source.stickers),
        attachments=tuple(
            Attachment(
                each.filename, each.description or "", files.get(each.id, ""), each.is_spoiler()
            )
            for each in source.attachments
        ),
        forwards=tuple(_parts(each, files) for each in whole.message_snapshots) if whole else (),
    )


def _embed(embed: discord.Embed) -> Embed:
    return Embed(
        title=embed.title or "",
        description=embed.description or "",
        author=embed.author.name or "",
        fields=tuple((field.name or "", field.value or "") for field in embed.fields),
        footer=embed.footer.text or "",
        preview=embed.type not in ("rich", None),
    )


def _component_texts(components: Iterable[discord.Component]) -> Iterator[str]:
    for component in components:
        match component:
            case discord.TextDisplay():
                yield component.content
            case discord.Button():
                yield component.label or ""
            case discord.SelectMenu():
                yield component.placeholder or ""
                yield from (f"{each.label} {each.description or ''}" for each in component.options)
            case discord.ThumbnailComponent():
                yield _covered_if(component.spoiler, component.description)
            case discord.MediaGalleryComponent():
                yield from (_covered_if(item.spoiler, item.description) for item in component.items)
            case discord.SectionComponent():
                yield from _component_texts([*component.children, component.accessory])
            case discord.Container() if component.spoiler:
                yield from map(covered, _component_texts(component.children))
            case discord.ActionRow() | discord.Container():
                yield from _component_texts(component.children)


def _covered_if(spoiler: bool, text: str | None) -> str:
    return covered(text or "") if spoiler else text or ""


class _Names(dict[int, str]):
    """Names looked up on demand, since Discord lists no mentions for embeds and forwards."""

    def __init__(self, message: discord.Message) -> None:
        super().__init__((user.id, user.display_name) for user in message.mentions)
        self._guild = message.guild

    def __missing__(self, mentioned: int) -> str:
        if self._guild and (member := self._guild.get_member(mentioned)):
            return member.display_name
        if self._guild and (role := self._guild.get_role(mentioned)):
            return role.name.removeprefix("@")
        raise KeyError(mentioned)


def text_files(message: discord.Message) -> list[discord.Attachment]:
    """Return the attachments whose contents are stored. The rest are found by name alone."""
    chosen, room = [], MAX_BYTES
    for file in attachments(message):
        textual = (file.content_type or "").startswith("text/") or _TEXT_NAME.search(file.filename)
        if textual and 0 < file.size <= room:
            chosen.append(file)
            room -= file.size
    return chosen


async def read_files(message: discord.Message) -> dict[int, str]:
    """Download a message's text files, by id. One that Discord no longer has is left out."""
    texts = {}
    for file in text_files(message):
        with suppress(discord.NotFound, discord.Forbidden):
            async with asyncio.timeout(_DOWNLOAD_SECONDS):
                data = await file.read()
            readings = await asyncio.to_thread(charset_normalizer.from_bytes, data)
            texts[file.id] = str(readings.best() or "")
    return texts

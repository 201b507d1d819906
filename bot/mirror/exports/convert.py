"""Turning an export's header and messages into the store's records."""

from datetime import datetime

from bot.mirror.exports import schema
from bot.mirror.text import Attachment, Carriers, Embed, compose_text
from searchlib.records import LONG_AGO, Author, Channel, ChannelKind, Message

# The exporter writes Discord's number for any kind that it has no name for yet.
_DIRECT = frozenset({"DirectTextChat", "DirectGroupTextChat", "1", "3"})
_CHANNEL_KINDS = {
    name: kind
    for kind, names in {
        ChannelKind.VOICE: ("GuildVoiceChat", "GuildStageVoice", "2", "13"),
        ChannelKind.THREAD: ("GuildNewsThread", "GuildPublicThread", "10", "11"),
        ChannelKind.PRIVATE_THREAD: ("GuildPrivateThread", "12"),
        ChannelKind.FORUM: ("GuildForum", "15", "16"),
    }.items()
    for name in names
}
_REPLIES = frozenset({"reply", "19"})
# Every other kind is a notice, to which the exporter gives words that nobody wrote.
_WRITTEN = _REPLIES | {"default", "0", "chatinputcommand", "20", "contextmenucommand", "23"}


def is_direct(header: schema.Header) -> bool:
    return header.guild.id == 0 or header.channel.type in _DIRECT


def to_channels(header: schema.Header, seen_at: datetime) -> list[Channel]:
    """The exported channel, then its parent if the export names one."""
    # An export lacks tags and may be stale, so what the bot has seen in Discord outranks it.
    seen_at = _second_hand(seen_at)
    source, server_id = header.channel, header.guild.id
    kind = _CHANNEL_KINDS.get(source.type, ChannelKind.TEXT)
    # Before 2.41, a channel with no category was given a made-up one with the id 0.
    parent_id = source.category_id if source.category_id != source.id else None
    topic = source.topic or ""
    channel = Channel(
        source.id, server_id, source.name, kind, parent_id or None, topic, (), seen_at
    )
    if not parent_id or not source.category:
        return [channel]
    # A forum has no file of its own. Any other parent's file outranks this guess.
    parent_kind = ChannelKind.FORUM if kind.is_thread else ChannelKind.CATEGORY
    parent = Channel(
        parent_id, server_id, source.category, parent_kind, seen_at=_second_hand(seen_at)
    )
    return [channel, parent]


def to_message(source: schema.Message, channel_id: int, seen_at: datetime) -> Message | str:
    """The record, or else what kind of thing is being left out."""
    kind = source.type.strip().lower()
    if kind not in _WRITTEN:
        return f"type {source.type[:40]}"
    mentioned = source.mentions or ()
    names = {
        role.id: role.name for user in (source.author, *mentioned) for role in user.roles or ()
    }
    names |= {user.id: user.nickname or user.name for user in mentioned}
    forward = source.forwarded_message
    text = compose_text(_carriers(source, forward), names)
    # An edit that left nothing must still replace the words in an earlier export.
    if not text and not source.timestamp_edited:
        return "no text"
    author, reference = source.author, source.reference
    return Message(
        id=source.id,
        channel_id=channel_id,
        author=Author(author.id, author.nickname or author.name, author.name, author.is_bot),
        text=text,
        sent_at=source.timestamp,
        edited_at=source.timestamp_edited,
        reply_to=reference.message_id if reference and kind in _REPLIES else None,
        mentions=tuple(user.id for user in mentioned),
        pinned=source.is_pinned,
        has_file=bool(source.attachments or (forward and forward.attachments)),
        confirmed=False,
        seen_at=seen_at,
    )


def _second_hand(seen_at: datetime) -> datetime:
    """A time that loses to any more direct sighting, and keeps its order among its peers."""
    return LONG_AGO + (seen_at - LONG_AGO) / 100


def _carriers(body: schema.Body, forward: schema.Body | None = None) -> Carriers:
    content = body.content or ""
    if not (body.embeds or body.stickers or body.attachments or forward):
        return Carriers(content)  # nearly every message, so worth a short cut
    return Carriers(
        content,
        embeds=tuple(_embed(embed, content) for embed in body.embeds or ()),
        stickers=tuple(sticker.name for sticker in body.stickers or () if sticker.name),
        attachments=tuple(Attachment(file.file_name or "") for file in body.attachments or ()),
        forwards=(_carriers(forward),) if forward else (),
    )


def _embed(embed: schema.Embed, content: str) -> Embed:
    return Embed(
        title=embed.title or "",
        description=embed.description or "",
        author=(embed.author and embed.author.name) or "",
        fields=tuple((field.name or "", field.value or "") for field in embed.fields or ()),
        footer=(embed.footer and embed.footer.text) or "",
        # Exports drop an embed's type, but a preview's address is in the message above it.
        preview=bool(embed.url and embed.url.rstrip("/") in content),
    )

"""Turning an export's header and messages into the store's records."""

from datetime import datetime, timedelta

from bot.mirror.exports import schema
from bot.mirror.text import Attachment, Embed, MessageParts, compose_text, persona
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
_COMMANDS = frozenset({"chatinputcommand", "20", "contextmenucommand", "23"})
# Every other kind is a notice, to which the exporter gives words that nobody wrote.
_WRITTEN = _REPLIES | _COMMANDS | {"default", "0"}

# Of two versions of a channel, the store keeps the one seen later. So a less direct sighting has
# its time since 1970 divided: it loses to any more direct one, and keeps its order among its peers.
_OWN_FILE = 100  # lacks tags and may be stale, so what the bot has seen in Discord outranks it
_OWN_FILE_WITHOUT_PARENT = 1000
_NAMED_AS_PARENT = 10_000
_FIRST_OWN_FILE = LONG_AGO + timedelta(days=40 * 365) / _OWN_FILE  # Discord opened in 2015


def is_direct(header: schema.Header) -> bool:
    return header.guild.id == 0 or header.channel.type in _DIRECT


def to_channels(header: schema.Header, seen_at: datetime) -> list[Channel]:
    """The exported channel, then its parent if the export names one."""
    source, server_id = header.channel, header.guild.id
    kind = _CHANNEL_KINDS.get(source.type, ChannelKind.TEXT)
    # Before 2.41, a channel with no category was given a made-up one with the id 0.
    parent_id = source.category_id if source.category_id != source.id else None
    topic = source.topic or ""
    # Before 2.27, a file did not say where its channel is. A thread is always somewhere.
    says_where = parent_id or ("category_id" in source.model_fields_set and not kind.is_thread)
    own_time = _second_hand(seen_at, _OWN_FILE if says_where else _OWN_FILE_WITHOUT_PARENT)
    channel = Channel(
        source.id, server_id, source.name, kind, parent_id or None, topic, (), own_time
    )
    if not parent_id or not source.category:
        return [channel]
    # A forum has no file of its own. Any other parent's file outranks this guess.
    parent_kind = ChannelKind.FORUM if kind.is_thread else ChannelKind.CATEGORY
    parent_time = _second_hand(seen_at, _NAMED_AS_PARENT)
    parent = Channel(parent_id, server_id, source.category, parent_kind, seen_at=parent_time)
    return [channel, parent]


def is_placed(channel: Channel) -> bool:
    """Whether Discord or the channel's own file has said what it is in, if anything."""
    return channel.parent_id is not None or channel.seen_at >= _FIRST_OWN_FILE


def to_message(source: schema.Message, channel: Channel, seen_at: datetime) -> Message | str:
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
    text = compose_text(_parts(source, forward), names)
    # An edit that left nothing must still replace the words in an earlier export.
    if not text and not source.timestamp_edited:
        return "no text"
    reference = source.reference
    return Message(
        id=source.id,
        channel_id=channel.id,
        author=_author(source, kind, channel.server_id),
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


def _author(source: schema.Message, kind: str, server_id: int) -> Author:
    user = source.author
    # An export has no webhook ids. But a bot account still has a discriminator, and can have roles.
    webhook = user.is_bot and user.discriminator in ("0000", "0") and not user.roles
    # As in the live mirror, a reply to a command and an embed alone are a bot's.
    if webhook and source.content and kind not in _COMMANDS and not source.interaction:
        return persona(server_id, user.name)
    return Author(user.id, user.nickname or user.name, user.name, user.is_bot)


def _second_hand(seen_at: datetime, divisor: int) -> datetime:
    return LONG_AGO + (seen_at - LONG_AGO) / divisor


def _parts(body: schema.Body, forward: schema.Body | None = None) -> MessageParts:
    content = body.content or ""
    if not (body.embeds or body.stickers or body.attachments or forward):
        return MessageParts(content)  # nearly every message, so worth a short cut
    return MessageParts(
        content,
        embeds=tuple(_embed(embed, content) for embed in body.embeds or ()),
        stickers=tuple(sticker.name for sticker in body.stickers or () if sticker.name),
        attachments=tuple(Attachment(file.file_name or "") for file in body.attachments or ()),
        forwards=(_parts(forward),) if forward else (),
    )


def _embed(embed: schema.Embed, content: str) -> Embed:
    return Embed(
        title=embed.title or "",
        description=embed.description or "",
        author=(embed.author.name or "") if embed.author else "",
        fields=tuple((field.name or "", field.value or "") for field in embed.fields or ()),
        footer=(embed.footer.text or "") if embed.footer else "",
        # Exports drop an embed's type, but a preview's address is in the message above it.
        preview=bool(embed.url and embed.url.rstrip("/") in content),
    )

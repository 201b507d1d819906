"""What an application's statements may ask of the library's tables. None of it reads any text."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Exists, ScalarSelect, Select, Table, exists, select

from searchlib.store import schema
from searchlib.store.queries import unnest
from searchlib.store.schema import messages

Number = ColumnElement[Any] | int | None  # a value, or a column of the enclosing statement


def _has(table: Table, **columns: Number) -> Exists:
    matches = [table.c[name] == value for name, value in columns.items()]
    return exists().where(*matches).correlate_except(table)


def has_server(server_id: Number) -> Exists:
    return _has(schema.servers, id=server_id)


def has_channel(channel_id: Number) -> Exists:
    return _has(schema.channels, id=channel_id)


def has_message(message_id: Number) -> Exists:
    return _has(messages, id=message_id)


def is_deleted(message_id: Number) -> Exists:
    """Deleted in Discord, whether or not it was ever stored."""
    return _has(schema.tombstones, message_id=message_id)


def is_deleted_channel(channel_id: Number) -> Exists:
    return _has(schema.channel_tombstones, channel_id=channel_id)


def is_unchanged(message_id: Number, revision: Number) -> Exists:
    return _has(messages, id=message_id, revision=revision)


def are_unchanged(revisions: Mapping[int, int]) -> ColumnElement[bool]:
    seen = unnest(id=revisions.keys(), revision=revisions.values())
    return ~exists().select_from(seen).where(~is_unchanged(seen.c.id, seen.c.revision))


def locked_if_unchanged(message_id: Number, revision: Number) -> ScalarSelect[Any]:
    """The id, or NULL if the message has changed. It cannot change before the transaction ends."""
    same = select(messages.c.id).where(messages.c.id == message_id, messages.c.revision == revision)
    return same.with_for_update(read=True).correlate_except(messages).scalar_subquery()


def channel_of(message_id: Number) -> ScalarSelect[Any]:
    channel = select(messages.c.channel_id).where(messages.c.id == message_id)
    return channel.correlate_except(messages).scalar_subquery()


def lock_server(server_id: int) -> Select[Any]:
    """A statement that makes the transactions that run it for one server take turns."""
    server = select(schema.servers.c.id).where(schema.servers.c.id == server_id)
    return server.with_for_update(key_share=True)  # FOR NO KEY UPDATE


def hold_writes() -> Select[Any]:
    """A statement after which the library writes nothing until the transaction ends."""
    return select(schema.store.c.single).with_for_update(read=True)

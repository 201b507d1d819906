"""The only ways in which messages leave the store."""

from searchlib.records import is_section
from searchlib.store import authors, vectors
from searchlib.store.database import Params, column, fetch, id_array
from searchlib.store.feed import Write

IN_SERVER = "channel_id IN (SELECT id FROM channels WHERE server_id = %(server)s)"


async def erase(write: Write, where: str, params: Params) -> list[int]:
    """Erase the messages that match, with all that was derived from them. Returns their ids."""
    rows = await fetch(
        write.connection,
        f"SELECT id, channel_id, author_id, confirmed FROM messages WHERE {where}",
        params,
    )
    places = [(channel_id, message_id) for message_id, channel_id, _, _ in rows]
    ids = [message_id for _, message_id in places]
    # First: afterwards, each search for a next message would step over all the erased ones.
    readers = await vectors.readers(write, places)
    await write.connection.execute("DELETE FROM messages WHERE id = ANY(%s)", [id_array(ids)])
    counts = authors.MessageCounts()
    for message_id, channel_id, author_id, confirmed in rows:
        if not is_section(message_id):
            counts.add(channel_id, author_id, confirmed, -1)
    await authors.record(write, counts)
    await _withdraw(write, ids, readers)
    return ids


async def empty_channels(write: Write, channel_ids: list[int]) -> None:
    """As `erase`, but quicker: no author is left to count, and no neighbour to embed again."""
    keys = [id_array(channel_ids)]
    ids = await column(
        write.connection, "DELETE FROM messages WHERE channel_id = ANY(%s) RETURNING id", keys
    )
    await write.connection.execute("DELETE FROM authors WHERE channel_id = ANY(%s)", keys)
    await write.connection.execute("DELETE FROM document_folders WHERE channel_id = ANY(%s)", keys)
    await _withdraw(write, ids, set(ids))


async def _withdraw(write: Write, ids: list[int], readers: set[int]) -> None:
    await vectors.redo(write, readers)
    write.messages.update(ids)
    write.withdrawn.update(ids)


async def leave_tombstones(write: Write, ids: list[int]) -> None:
    await write.connection.execute(
        "INSERT INTO tombstones (message_id) SELECT unnest(%s::bigint[]) ON CONFLICT DO NOTHING",
        [id_array(ids)],
    )

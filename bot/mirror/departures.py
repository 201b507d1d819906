"""Erases a server some time after the bot was removed from it."""

from collections.abc import Collection
from datetime import timedelta

import structlog

from searchlib import Library

log = structlog.get_logger(__name__)


async def erase_departed(library: Library, present: Collection[int], grace: timedelta) -> None:
    """`present` is every server that the bot is in, those in an outage included."""
    database, now, ids = library.database, library.clock(), list(present)
    await database.execute(
        """INSERT INTO mirrored_servers SELECT id FROM servers WHERE id = ANY(%s::bigint[])
        ON CONFLICT (server_id) DO UPDATE SET left_at = NULL""",
        (ids,),
    )
    left = await database.rows(
        """UPDATE mirrored_servers SET left_at = %s
        WHERE left_at IS NULL AND server_id <> ALL(%s::bigint[]) RETURNING server_id""",
        (now, ids),
    )
    for (server_id,) in left:
        erased_at = f"{now + grace:%Y-%m-%d %H:%M} UTC"
        log.warning("Removed from a server, which will be erased", server=server_id, at=erased_at)
    due = await database.rows(
        "SELECT server_id FROM mirrored_servers WHERE left_at <= %s", (now - grace,)
    )
    for (server_id,) in due:
        await database.execute(
            "DELETE FROM stale_messages USING channels WHERE id = channel_id AND server_id = %s",
            (server_id,),
        )
        await library.writer.erase_server(server_id)
        log.info("Erased a server that the bot was removed from", server=server_id)

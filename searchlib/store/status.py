"""How much is stored and embedded."""

from searchlib.request import Scope
from searchlib.results import Status
from searchlib.store.database import Database, id_array
from searchlib.store.vectors import EMBEDDABLE, LACKS_VECTOR


async def status(database: Database, scope: Scope, model: str | None) -> Status:
    """Counts for the scope's channels. With no `model`, for the one last used."""
    [(model,)] = await database.rows("SELECT coalesce(%s, model) FROM store", [model])
    [(messages, embedded, waiting, unconfirmed, channels)] = await database.rows(
        f"""
        SELECT coalesce(sum(messages), 0), (
            SELECT count(*) FROM messages m WHERE channel_id = ANY(%(scope)s) AND NOT {LACKS_VECTOR}
        ), (
            SELECT count(*) FROM {EMBEDDABLE} WHERE c.id = ANY(%(scope)s) AND {LACKS_VECTOR}
        ), coalesce(sum(messages - confirmed), 0), count(DISTINCT channel_id)
        FROM authors WHERE channel_id = ANY(%(scope)s)
        """,
        {"scope": id_array(scope.channel_ids), "model": model},
    )
    return Status(messages, embedded, waiting, unconfirmed, channels, model)

"""How much is stored and embedded."""

from searchlib.request import Scope
from searchlib.results import Status
from searchlib.store.database import Database, id_array
from searchlib.store.vectors import EMBEDDABLE, LACKS_VECTOR

# Where no message lies outside the scope, the vectors' key alone gives the count.
_EMBEDDED = f"""
    CASE WHEN EXISTS (SELECT FROM authors WHERE channel_id <> ALL(%(scope)s)) THEN (
        SELECT count(*) FROM messages m WHERE channel_id = ANY(%(scope)s) AND NOT {LACKS_VECTOR}
    ) ELSE (
        SELECT count(DISTINCT message_id) FROM vectors WHERE model = %(model)s
    ) END
"""
# A text that the provider refused has left the queue, and waits no longer.
_QUEUED = """
    SELECT count(*) FROM embedding_queue JOIN messages ON id = message_id
    WHERE channel_id = ANY(%(scope)s)
"""
_YET_TO_QUEUE = f"SELECT count(*) FROM {EMBEDDABLE} WHERE c.id = ANY(%(scope)s) AND {LACKS_VECTOR}"


async def status(database: Database, scope: Scope, model: str | None) -> Status:
    """Counts for the scope's channels. With no `model`, the vectors are the last one's."""
    [(last_model,)] = await database.rows("SELECT model FROM store")
    waiting_sql = "0" if not model else _QUEUED if model == last_model else _YET_TO_QUEUE
    [(messages, embedded, waiting, unconfirmed, channels)] = await database.rows(
        f"""
        SELECT coalesce(sum(messages), 0), {_EMBEDDED}, ({waiting_sql}),
            coalesce(sum(messages - confirmed), 0), count(DISTINCT channel_id)
        FROM authors WHERE channel_id = ANY(%(scope)s)
        """,
        {"scope": id_array(scope.channel_ids), "model": model or last_model},
    )
    return Status(messages, embedded, waiting, unconfirmed, channels, model)

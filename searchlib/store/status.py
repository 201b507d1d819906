"""How much is stored and embedded."""

from datetime import datetime

from searchlib.request import Scope
from searchlib.results import Status
from searchlib.store.database import Database, id_array
from searchlib.store.models import likely_tag
from searchlib.store.vectors import EMBEDDABLE, LACKS_VECTOR
from searchlib.store.visible import checked, in_scope

_HAS_VECTOR = """
    m.id + 0 > 0 AND EXISTS (SELECT FROM vectors WHERE message_id = m.id AND model = %(model)s)
"""
_OUTSIDE = f"ARRAY(SELECT id FROM channels WHERE NOT {checked('id')})"
# The vectors' key alone gives the whole count, so a scope of most messages subtracts the others.
_EMBEDDED = f"""
    CASE WHEN sum(messages) > 0.8 * (SELECT sum(messages) FROM authors) THEN (
        SELECT count(DISTINCT message_id) FROM vectors WHERE model = %(model)s AND message_id > 0
    ) - (
        SELECT count(*) FROM messages m WHERE channel_id = ANY({_OUTSIDE}) AND {_HAS_VECTOR}
    ) ELSE (
        SELECT count(*) FROM messages m WHERE channel_id = ANY(%(scope)s) AND {_HAS_VECTOR}
    ) END
"""
_SECTIONS = f"""
    SELECT count(*) FROM sections JOIN document_folders ON path = folder
    WHERE {checked("channel_id")}
"""
# A text that the provider refused has left the queue, and waits no longer.
_QUEUED = "SELECT count(*) FROM embedding_queue JOIN messages ON id = message_id"
_YET_TO_QUEUE = f"SELECT count(*) FROM {EMBEDDABLE} WHERE c.id = ANY(%(scope)s) AND {LACKS_VECTOR}"


async def status(database: Database, scope: Scope, model: str | None) -> Status:
    """Counts for the scope's channels. With no `model`, the vectors are the last one's."""
    [(last_model,)] = await database.rows("SELECT model FROM store")
    if model:
        model = likely_tag(model, last_model)
    within = in_scope("channel_id", scope)
    waiting_sql = "0"
    if model:
        waiting_sql = f"{_QUEUED} WHERE {within}" if model == last_model else _YET_TO_QUEUE
    [(messages, embedded, waiting, unconfirmed, channels, sections)] = await database.rows(
        f"""
        SELECT coalesce(sum(messages), 0), {_EMBEDDED}, ({waiting_sql}),
            coalesce(sum(messages - confirmed), 0), count(DISTINCT channel_id), ({_SECTIONS})
        FROM authors WHERE {within}
        """,
        {"scope": id_array(scope.channel_ids), "model": model or last_model},
    )
    return Status(messages, embedded, waiting, unconfirmed, channels, model, sections)


async def lag(database: Database, applied: int, embeds: bool) -> tuple[int, datetime | None, int]:
    """How many writes follow a position, when the oldest was made, and the embedding queue's size.

    With embeddings switched off the queue still grows, and is no lag.
    """
    [(position, oldest, waiting)] = await database.read(
        "SELECT position, (SELECT made_at FROM changes WHERE position > %s ORDER BY position "
        "LIMIT 1), (SELECT count(*) FROM embedding_queue WHERE %s) FROM store",
        [applied, embeds],
    )
    return max(position - applied, 0), oldest, waiting

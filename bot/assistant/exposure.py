"""What an answer may give away, and whether a scope covers it."""

from collections.abc import Iterable

from bot.assistant.question import Exchange
from searchlib import Filters, Library, Reader, Scope
from searchlib.store.database import id_array
from searchlib.text.references import mentioned_channels
from tools.sources import Shown, Sources


async def everything_shown(
    library: Library, scope: Scope, sources: Sources, earlier: Iterable[Exchange] = ()
) -> Shown:
    """Add the channels that texts and topics mention: they were named for this scope's reader."""
    shown = sources.shown
    rows = await library.database.rows(
        "SELECT text FROM messages WHERE id = ANY(%s) AND strpos(text, '<#') > 0 "
        "UNION ALL SELECT topic FROM channels WHERE id = ANY(%s)",
        (id_array(shown.messages), id_array(sources.named.channels)),
    )
    mentioned = {channel_id for (text,) in rows for channel_id in mentioned_channels(text)}
    for exchange in earlier:
        shown |= exchange.shown
    return shown | Shown(channels=scope.channel_ids & mentioned)


async def covers(reader: Reader, scope: Scope, shown: Shown) -> bool:
    """Whether all of it still exists, and a reader with this scope could have been shown it."""
    if not shown.channels <= scope.channel_ids:
        return False
    if len(await reader.messages(scope, shown.messages, text_chars=1)) < len(shown.messages):
        return False
    for member_id in shown.members:
        theirs = await reader.recent(scope, Filters(author_ids=frozenset({member_id})), limit=1)
        if not theirs.messages:
            return False
    return True

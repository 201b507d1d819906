"""Find parts of words and identifiers, through pg_trgm."""

import re

import structlog

from searchlib.errors import StoreError
from searchlib.request import Filters, Scope
from searchlib.store.database import Database, fetch
from searchlib.store.visible import containing, visible
from searchlib.text.syntax import Phrasing

log = structlog.get_logger()

_MOST_FRAGMENTS = 3  # more words than this are a question, not an identifier
_MOST_ROWS = 200
_MOST_READ = 2000  # up to this many matches, the newest are kept however the table is laid out
_MILLISECONDS = 1000
_TRIGRAM = re.compile(r"[^\W_]{3}")
_IDENTIFIER = re.compile(r"\d|\w[^\w\s'\u2019]\w|_|[a-z][A-Z]")


def fragments_of(phrasing: Phrasing, strict_matches: int) -> list[str]:
    """What to look for inside words, or nothing where that cannot help."""
    if phrasing.required or any(len(group) > 1 for group in phrasing.groups):
        return []
    typed = list(dict.fromkeys(clause.typed.strip("?!.,;:()") for (clause,) in phrasing.groups))
    # With no three letters in a row, the trigram index is no help and every message is read.
    if not 0 < len(typed) <= _MOST_FRAGMENTS or not all(map(_TRIGRAM.search, typed)):
        return []
    if all(word.is_stop for word in phrasing.words):
        return []
    signs = [not strict_matches, any(map(_IDENTIFIER.search, typed))]
    return typed if (any(signs) if len(typed) == 1 else all(signs)) else []


async def find(
    database: Database, scope: Scope, filters: Filters, fragments: list[str]
) -> list[int]:
    """The ids of some messages that hold every fragment, newest first."""
    where, params = visible(scope, filters)
    patterns = {f"like{at}": containing(fragment) for at, fragment in enumerate(fragments)}
    holds = " AND ".join(f"text ILIKE %({name})s" for name in patterns)
    try:
        async with database.reading() as connection, connection.transaction():
            await connection.execute(
                f"SET LOCAL statement_timeout = {_MILLISECONDS}; SET LOCAL enable_seqscan = off"
            )
            rows = await fetch(
                connection,
                f"SELECT id FROM messages m WHERE {holds} AND ({where}) IS TRUE LIMIT {_MOST_READ}",
                {**params, **patterns},
            )
    except StoreError:
        log.warning("[search] text leg timed out", step="fragments")
        return []
    return sorted((row[0] for row in rows), reverse=True)[:_MOST_ROWS]

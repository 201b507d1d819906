"""What stems cannot match: parts of words and identifiers, and quoted phrases to the letter."""

import asyncio
import re
from dataclasses import replace

import numpy as np
import structlog

from searchlib.errors import StoreError
from searchlib.index.messages import MessageTable
from searchlib.request import Filters, Scope
from searchlib.search.candidates import TextCandidates
from searchlib.store.database import Database
from searchlib.store.search import ids_containing, texts_to_rank
from searchlib.text.escapes import unescaped
from searchlib.text.syntax import Clause, Phrasing
from searchlib.text.words import fold

log = structlog.get_logger()

_MOST_FRAGMENTS = 3  # more words than this are a question, not an identifier
_MOST_ROWS = 200
_FEW_WORDS = range(2, 5)
_FEW_MATCHES = 10
_MOST_READ = 2000  # up to this many matches, the newest are kept however the table is laid out
_CHARS_COMPARED = 4000  # a whole message, though not a whole attachment
_CHARS_ON_THE_LOOP = 20_000  # folding more could hold up the event loop
_TRIGRAM = re.compile(r"[^\W_]{3}")
_IDENTIFIER = re.compile(r"\d|\w[^\w\s'\u2019]\w|_|[a-z][A-Z]")


def fragments_of(phrasing: Phrasing, strict_matches: int) -> list[str]:
    """What to look for inside words, or nothing where that cannot help."""
    if phrasing.required or any(len(group) > 1 for group in phrasing.groups):
        return []
    typed = list(dict.fromkeys(clause.typed.strip("?!.,;:()*") for (clause,) in phrasing.groups))
    # With no three letters in a row, the trigram index is no help and every message is read.
    if not 0 < len(typed) <= _MOST_FRAGMENTS or not all(map(_TRIGRAM.search, typed)):
        return []
    if all(word.is_stop for word in phrasing.words):
        return []
    has_identifier = any(map(_IDENTIFIER.search, typed))
    if len(typed) == 1:
        return typed if has_identifier or not strict_matches else []
    return typed if has_identifier and not strict_matches else []


async def find_fragments(
    database: Database, scope: Scope, filters: Filters, fragments: list[str]
) -> list[int]:
    """The ids of some messages that hold every fragment, newest first."""
    try:
        ids = await ids_containing(database, scope, filters, fragments, _MOST_READ)
    except StoreError:
        log.warning("[search] text leg timed out", step="fragments")
        return []
    return sorted(ids, reverse=True)[:_MOST_ROWS]


async def with_verbatim(
    database: Database, table: MessageTable, found: TextCandidates, *, alone: bool
) -> TextCandidates:
    """Mark the strict matches that hold the words as typed, and not just their stems.

    That is done for quoted phrases, and for a few words that single out a few messages: whoever
    types those `alone`, with no other phrasing, is looking for one that they remember.
    """
    phrasing = found.plan.phrasing
    remembered = len(phrasing.groups) in _FEW_WORDS and len(found.strict) <= _FEW_MATCHES
    wanted = phrasing.required or (phrasing.groups if remembered and alone else ())
    if not wanted or len(found.strict) < 2:
        return found
    strict_ids = table.id[found.strict]
    try:
        texts = await texts_to_rank(database, strict_ids.tolist(), _CHARS_COMPARED)
    except StoreError:  # only their order is at stake
        return found
    groups = [re.compile("|".join(map(_as_typed, group))) for group in wanted]

    def is_verbatim(text: str) -> bool:
        return all(group.search(text) for group in groups)

    def verbatim_ids() -> list[int]:
        return [key for key, text in texts.items() if is_verbatim(_plain(text))]

    if sum(map(len, texts.values())) > _CHARS_ON_THE_LOOP:
        ids = await asyncio.to_thread(verbatim_ids)
    else:
        ids = verbatim_ids()
    return replace(found, verbatim=found.strict[np.isin(strict_ids, ids)])


def _as_typed(clause: Clause) -> str:
    pattern = re.escape(_plain(clause.typed))
    return rf"(?<!\w){pattern}(?!\w)" if clause.is_plain else pattern


def _plain(text: str) -> str:
    return " ".join(fold(unescaped(text)).split())

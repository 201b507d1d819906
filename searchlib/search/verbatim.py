"""Tell the strict matches that hold a quoted phrase as typed from those that hold its stems."""

import asyncio
from dataclasses import replace

import numpy as np

from searchlib.errors import StoreError
from searchlib.index.messages import MessageTable
from searchlib.search.candidates import TextCandidates
from searchlib.store.database import Database, id_array
from searchlib.text.words import fold

_CHARS_COMPARED = 4000  # a whole message, though not a whole attachment
_CHARS_ON_THE_LOOP = 20_000  # folding more could hold up the event loop


async def with_verbatim(
    database: Database, table: MessageTable, found: TextCandidates
) -> TextCandidates:
    required = found.plan.phrasing.required
    if not required or len(found.strict) < 2:
        return found
    try:
        rows = await database.read(
            f"SELECT id, left(text, {_CHARS_COMPARED}) FROM messages WHERE id = ANY(%s)",
            [id_array(table.id[found.strict].tolist())],
        )
    except StoreError:  # only their order is at stake
        return found
    groups = [[_plain(clause.typed) for clause in group] for group in required]

    def verbatim_ids() -> list[int]:
        texts = ((key, _plain(text)) for key, text in rows)
        return [
            key
            for key, text in texts
            if all(any(phrase in text for phrase in group) for group in groups)
        ]

    if sum(len(text) for _, text in rows) > _CHARS_ON_THE_LOOP:
        ids = await asyncio.to_thread(verbatim_ids)
    else:
        ids = verbatim_ids()
    return replace(found, verbatim=found.strict[np.isin(table.id[found.strict], ids)])


def _plain(text: str) -> str:
    return " ".join(fold(text).split())

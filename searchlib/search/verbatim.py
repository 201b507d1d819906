"""Tell the strict matches that hold a quoted phrase as typed from those that hold its stems."""

from dataclasses import replace

import numpy as np

from searchlib.errors import StoreError
from searchlib.index.messages import MessageTable
from searchlib.search.candidates import TextCandidates
from searchlib.store.database import Database, id_array
from searchlib.text.words import fold

_CHARS_COMPARED = 4000  # a whole message, though not a whole attachment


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
    texts = {key: _plain(text) for key, text in rows}
    ids = [
        key
        for key, text in texts.items()
        if all(any(phrase in text for phrase in group) for group in groups)
    ]
    return replace(found, verbatim=found.strict[np.isin(table.id[found.strict], ids)])


def _plain(text: str) -> str:
    return " ".join(fold(text).split())

"""Append to one generation of the index. Only the holder of the folder's lock makes one."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from searchlib.index.analysis import Analyser
from searchlib.index.checkpoint import Checkpoint
from searchlib.index.codes import LEAST_TO_TRAIN, Codes
from searchlib.index.columns import Columns, Rows
from searchlib.index.messages import NO_ROW, Flag, buckets_of
from searchlib.index.vectors import VectorTable, quantised
from searchlib.index.view import View
from searchlib.index.words import WordIndex
from searchlib.store.source import Batch
from searchlib.text.names import addressee, tokens
from searchlib.text.words import term_hash

_BETWEEN_PAUSES = 100  # messages, which take a millisecond or two
_RESAVE_GROWTH = 1.05  # a process that starts must encode whatever the saved codes lack
_FLAG_LABELS = ["".join(f" f{flag.value}" for flag in Flag if flags & flag) for flags in range(256)]


class Builder:
    def __init__(self, root: Path, checkpoint: Checkpoint, word_index: WordIndex) -> None:
        self._checkpoint = checkpoint
        self._columns = Columns(root / checkpoint.generation, checkpoint.files)
        self._words = word_index.writer(self._columns.count("id"))
        channel_ids = self._columns.read("channel_id").tolist()
        self._channels = {channel_id: code for code, channel_id in enumerate(channel_ids)}
        self._analyse = Analyser()
        self._words_changed = False

    def add(self, batch: Batch, view: View | None, give_way: Callable[[], None]) -> None:
        """Add a batch. `view` holds the rows that it replaces; a new generation has none."""
        known_ids, known_rows = np.empty(0, np.int64), np.empty(0, np.intp)
        if view:
            replaced = view.messages.rows_of(np.fromiter(batch.replaced, np.int64))
            replaced = replaced[replaced != NO_ROW]
            self._words.delete(replaced)
            self._columns.append("dead_message", replaced)
            self._words_changed |= bool(len(replaced))
            known_ids = np.fromiter(batch.revectored, np.int64)
            known_rows = view.messages.rows_of(known_ids)
            stale = np.concatenate([replaced, known_rows[known_rows != NO_ROW]])
            self._columns.append("dead_vector", view.vectors.owned_by(stale))
        rows = dict(zip(known_ids.tolist(), known_rows.tolist(), strict=True))
        if batch.messages:
            first = self._columns.count("id")
            rows |= {message[0]: row for row, message in enumerate(batch.messages, first)}
            self._add_messages(batch, first, give_way)
        owners = np.array([rows[each] for each in batch.chunks.message_ids], np.intp)
        self._add_vectors(batch, owners)

    def _add_messages(self, batch: Batch, first: int, give_way: Callable[[], None]) -> None:
        ids, revisions, times, authors, replied_to, channel_ids, stored_flags, texts, names = zip(
            *batch.messages, strict=True
        )
        new_channels = [each for each in dict.fromkeys(channel_ids) if each not in self._channels]
        self._channels |= {each: at for at, each in enumerate(new_channels, len(self._channels))}
        channels = [self._channels[each] for each in channel_ids]
        buckets = buckets_of(np.array(ids))
        titles = {thread: self._analyse(title) for thread, title in batch.titles.items()}
        keys: list[bytes] = []
        for at, (text, bucket) in enumerate(zip(texts, buckets.tolist(), strict=True)):
            if not (at + 1) % _BETWEEN_PAUSES:
                give_way()
            terms, own_keys = self._analyse(text)
            title, title_keys = titles.get(channel_ids[at], ("", b""))
            keys += own_keys, title_keys
            labels = f"c{channels[at]} a{authors[at]} b{bucket}{_FLAG_LABELS[stored_flags[at]]}"
            self._words.add(first + at, terms, title, labels, times[at])
        sizes = np.fromiter(map(len, keys), np.int64).reshape(-1, 2) // 4
        counts = sizes.sum(axis=1)
        flags = np.array(stored_flags)
        flags += np.array(["?" in text for text in texts]) * Flag.QUESTION
        flags += np.array([not text or text.isspace() for text in texts]) * Flag.BLANK
        addressees, certain = zip(*map(addressee, texts), strict=True)
        flags += np.array(certain) * Flag.ADDRESSED
        hashes = {name: _name_hash(name) for name in {*names, *addressees}}
        for name, values in {
            "id": ids,
            "revision": revisions,
            "sent_at": times,
            "author": authors,
            "reply_to": replied_to,
            "channel": channels,
            "chars": list(map(len, texts)),
            "flags": flags,
            "name": [hashes[name] or 1 for name in names],
            "addressee": [hashes[name] for name in addressees],
            "digest": [
                zlib.crc32(text.encode(), author & 0xFFFFFFFF)
                for text, author in zip(texts, authors, strict=True)
            ],
            "bucket": buckets,
            "keys_start": self._columns.count("key") + np.cumsum(counts) - counts,
            "keys_count": counts,
            "keys_own": sizes[:, 0],
            "channel_id": new_channels,
        }.items():
            self._columns.append(name, values)
        self._columns.append_bytes("key", b"".join(keys))
        self._words_changed = True

    def _add_vectors(self, batch: Batch, owners: Rows) -> None:
        kept = owners != NO_ROW  # the others' messages come in a later batch, with their vectors
        if not kept.any():
            return
        values, scales = quantised(batch.chunks.vectors)
        self._columns.append("owner", owners[kept])
        self._columns.append("start", np.array(batch.chunks.starts)[kept])
        self._columns.append("scale", scales[kept])
        self._columns.append("vector", values[kept])
        self._checkpoint = replace(self._checkpoint, width=values.shape[1])

    def commit(self, position: int, model: str | None, now: float, view: View | None) -> Checkpoint:
        if self._words_changed:
            self._words.commit()
            self._words_changed = False
        self._save_codes(view.codes if view else None)
        dead = self._columns.count("dead_message") or self._columns.count("dead_vector")
        self._checkpoint = replace(
            self._checkpoint,
            position=position,
            model=model,
            files=dict(self._columns.files),
            dead_since=self._checkpoint.dead_since or (now if dead else None),
        )
        return self._checkpoint

    def _save_codes(self, codes: Codes | None) -> None:
        """Train when the vectors have doubled; otherwise save the codes now and then."""
        count, saved = self._columns.count("owner"), self._checkpoint.codes
        trained_on = self._checkpoint.trained_on
        if count >= max(LEAST_TO_TRAIN, 2 * trained_on):
            table = VectorTable(self._columns, self._checkpoint.width)
            codes, trained_on = Codes.trained(table), count
        elif not (codes and saved) or codes.count < _RESAVE_GROWTH * int(saved.split("-")[1]):
            return
        name = f"codes-{codes.count}"
        self._columns.append_bytes(name, codes.serialised())
        self._columns.files.pop(saved or "", None)
        self._checkpoint = replace(self._checkpoint, codes=name, trained_on=trained_on)

    def rest(self) -> None:
        """Give back the memory that a bulk load used."""
        self._analyse = Analyser()

    def close(self) -> None:
        self._words.close()


@lru_cache(maxsize=4096)
def _name_hash(name: str | None) -> int:
    """People are addressed by the first word of their name. No name gives 0."""
    return term_hash("".join(tokens(name or "")[:1]))

"""Append to one generation of the index. Only the holder of the folder's lock makes one."""

import os
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from searchlib.background import background_threads
from searchlib.index.analysis import Analyser
from searchlib.index.arrays import Mask
from searchlib.index.checkpoint import Checkpoint
from searchlib.index.codes import LEAST_TO_TRAIN, Codes
from searchlib.index.columns import Columns
from searchlib.index.message_writer import MessageWriter
from searchlib.index.messages import NO_ROW
from searchlib.index.vectors import VectorValues, quantised
from searchlib.index.view import View
from searchlib.index.words import WordIndex
from searchlib.store.source import Batch
from searchlib.store.vectors import Chunks

_RESAVE_GROWTH = 1.05  # a process that starts must encode whatever the saved codes lack


class Builder:
    def __init__(
        self,
        root: Path,
        checkpoint: Checkpoint,
        index: WordIndex,
        analyse: Analyser,
        pause: Callable[[], None],
    ) -> None:
        self._checkpoint = checkpoint
        self._columns = Columns(root / checkpoint.generation, checkpoint.files)
        self._words = index.writer(self._columns.count("id"))
        self._messages = MessageWriter(self._columns, self._words, analyse, pause)
        self._owner_ids: list[NDArray[np.int64]] = []  # of vectors that came without their messages
        self._trainer = background_threads(1, "index-trainer", niceness=0)
        self._training: Future[Codes] | None = None
        self._cores = 1  # for the training, which gets them all once nothing else is left to do

    def fill(self, batch: Batch) -> None:
        """Add to a new generation. Its vectors come apart from their messages, and sooner."""
        if batch.chunks.starts:
            self._owner_ids.append(np.array(batch.chunks.message_ids))
            self._add_vectors(batch.chunks, slice(None))
        if batch.last_vectors:
            self._train_if_due()  # on another core, while the words are still being indexed
        if batch.messages.ids:
            self._messages.add(batch)

    def change(self, batch: Batch, view: View) -> None:
        """Put a batch in place of the view's rows for the same messages."""
        replaced = view.messages.rows_of(np.fromiter(batch.replaced, np.int64))
        replaced = replaced[replaced != NO_ROW]
        self._words.delete(replaced)
        known_ids = np.fromiter(batch.revectored, np.int64)
        known_rows = view.messages.rows_of(known_ids)
        stale = np.concatenate([replaced, known_rows[known_rows != NO_ROW]])
        self._columns.extend(dead_message=replaced, dead_vector=view.vectors.owned_by(stale))
        rows = dict(zip(known_ids.tolist(), known_rows.tolist(), strict=True))
        if batch.messages.ids:
            first = self._columns.count("id")
            rows |= {key: row for row, key in enumerate(batch.messages.ids, first)}
            self._messages.add(batch)
        owners = np.array([rows[each] for each in batch.chunks.message_ids], np.intp)
        kept = owners != NO_ROW  # the others' messages come in a later batch, with their vectors
        if kept.any():
            self._columns.extend(owner=owners[kept])
            self._add_vectors(batch.chunks, kept)

    def commit(self, position: int, model: str | None, now: float, view: View | None) -> Checkpoint:
        self._words.commit()
        self._find_owners()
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

    def close(self) -> None:
        self._cores = 0
        self._trainer.shutdown()
        self._words.close()

    def _add_vectors(self, chunks: Chunks, kept: Mask | slice) -> None:
        values, scales = quantised(chunks.vectors[kept])
        self._columns.extend(start=np.array(chunks.starts)[kept], scale=scales, vector=values)
        self._checkpoint = replace(self._checkpoint, width=values.shape[1])

    def _find_owners(self) -> None:
        """A new generation's messages are in order of id. One that changed may be missing.

        Or it may get its earlier text's vectors: searches hide it until the feed has brought it.
        """
        if not self._owner_ids:
            return
        wanted, self._owner_ids = np.concatenate(self._owner_ids), []
        ids = self._columns.read("id")
        rows = ids.searchsorted(wanted)
        gone = rows == ids.searchsorted(wanted, "right")
        rows[gone] = NO_ROW
        self._columns.extend(owner=rows, dead_vector=gone.nonzero()[0])

    def _train_if_due(self) -> None:
        """That is when the vectors have doubled."""
        count = self._columns.count("scale")
        if count >= max(LEAST_TO_TRAIN, 2 * self._checkpoint.trained_on):
            values = VectorValues(self._columns, self._checkpoint.width)
            self._training = self._trainer.submit(Codes.trained, values, self._cores_for_training)
            self._checkpoint = replace(self._checkpoint, trained_on=count)

    def _cores_for_training(self) -> int:
        if not self._cores:
            raise CancelledError
        return self._cores

    def _save_codes(self, codes: Codes | None) -> None:
        """Save those that are newly trained, and others now and then."""
        self._train_if_due()
        saved = self._checkpoint.codes
        if self._training:
            self._cores = os.cpu_count() or 1
            codes, self._training, self._cores = self._training.result(), None, 1
        elif not (codes and saved) or codes.count < _RESAVE_GROWTH * int(saved.split("-")[1]):
            return
        name = f"codes-{codes.count}"
        self._columns.append_bytes(name, codes.serialised())
        self._columns.files.pop(saved or "", None)
        self._checkpoint = replace(self._checkpoint, codes=name)

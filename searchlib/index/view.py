"""The whole index as of one checkpoint. A search holds one view from start to end."""

from dataclasses import dataclass
from pathlib import Path

from searchlib.index.checkpoint import Checkpoint, DamagedIndexError
from searchlib.index.codes import Codes
from searchlib.index.columns import Columns
from searchlib.index.messages import MessageTable
from searchlib.index.vectors import VectorTable
from searchlib.index.words import WordIndex, WordView

_LONGEST_TAIL = 512  # vectors that have no code yet, and are scanned exactly


@dataclass(frozen=True, slots=True)
class View:
    checkpoint: Checkpoint
    columns: Columns
    messages: MessageTable
    vectors: VectorTable
    codes: Codes | None
    word_index: WordIndex
    # May be a commit ahead of the tables, never behind: old words never get a new revision.
    words: WordView

    @property
    def first_stage(self) -> str:
        return self.codes.description if self.codes else "exact scan"


def open_view(root: Path, checkpoint: Checkpoint, earlier: View | None) -> View:
    """Open a checkpoint, keeping what is unchanged since an earlier view."""
    if earlier and earlier.checkpoint.generation != checkpoint.generation:
        earlier = None
    folder = root / checkpoint.generation
    columns = Columns(folder, checkpoint.files, earlier.columns if earlier else None)
    if earlier:
        _check_sizes(columns)
    else:
        columns.verify()

    def unchanged(*names: str) -> View | None:
        before = earlier.checkpoint.files if earlier else {}
        return earlier if all(before.get(n) == checkpoint.files.get(n) for n in names) else None

    if same := unchanged("id", "dead_message"):
        messages, word_index, words = same.messages, same.word_index, same.words
    else:
        word_index = earlier.word_index if earlier else WordIndex(folder)
        messages = MessageTable(columns)
        words = word_index.view(deletions=messages.count < len(messages.id))
    same = unchanged("owner", "dead_vector")
    vectors = same.vectors if same else VectorTable(columns, checkpoint.width)

    codes = None
    if earlier and earlier.checkpoint.trained_on == checkpoint.trained_on:
        codes = earlier.codes
    elif checkpoint.codes:
        codes = Codes.read(folder / checkpoint.codes)
    if codes and len(vectors) - codes.count > _LONGEST_TAIL:
        codes = codes.extended(vectors)
    return View(checkpoint, columns, messages, vectors, codes, word_index, words)


def _check_sizes(columns: Columns) -> None:
    """Checksums are too slow for every commit, but damage to these two would claim gigabytes."""
    if columns.read("owner").max(initial=-1) >= columns.count("id"):
        raise DamagedIndexError("owner")
    if columns.read("keys_count").sum() != columns.count("key"):
        raise DamagedIndexError("keys_count")

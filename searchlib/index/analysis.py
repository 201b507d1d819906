"""Texts as the terms that tantivy indexes and the keys that ranking scores.

Cutting text into words is slow, so it is done once for each piece between spaces and punctuation.
"""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import add

import numpy as np
from numpy.typing import NDArray

from searchlib.index.arrays import Rows, runs
from searchlib.text.escapes import unescaped
from searchlib.text.languages import LANGUAGES, Vote, ballot, verdicts, votes_in, word_vote
from searchlib.text.stems import stems
from searchlib.text.stop_words import STOP_WORDS
from searchlib.text.words import GAPS, JOINERS, LONGEST_PART, humps, term_hash, words_in

BACKWARDS = "~"  # begins a long term written backwards, so that it can be found by its end
SHORTEST_COMPOUND = 8  # letters

_MOST_PIECES = 160_000  # remembered; over nine pieces in ten have been seen before
_END = "\0"  # of a text; Postgres stores no such character
_PLAIN = bytes.maketrans(GAPS.encode(), b" " * len(GAPS))
_NEVER_AT_AN_END = JOINERS.encode("ascii", "ignore")  # of a word
_CELL = 4  # bytes


@dataclass(frozen=True, slots=True)
class Analysed:
    terms: list[str]  # of each text, with joined forms last so that they split no phrase
    keys: NDArray[np.uint32]  # hashes, one text's after another's
    counts: Rows  # of each text's keys
    languages: NDArray[np.uint8]  # each text's verdict on itself


class _Lists:
    """Numbered lists of cells, of which many can be taken at once."""

    def __init__(self) -> None:
        self._cells = array("I")
        self._bounds = array("i", [0])

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def append(self, cells: Iterable[int]) -> None:
        self._cells.extend(cells)
        self._bounds.append(len(self._cells))

    def append_text(self, text: str) -> None:
        """Spaces end it, and fill its last cell."""
        if encoded := text.encode():
            self._cells.frombytes(encoded + b" " * (_CELL - len(encoded) % _CELL))
        self._bounds.append(len(self._cells))

    def take(self, numbers: Rows) -> tuple[NDArray[np.uint32], Rows]:
        """These lists as one, and the length of each."""
        bounds = np.frombuffer(self._bounds, np.int32)
        starts = bounds.take(numbers)
        counts = bounds.take(numbers + 1) - starts
        return np.frombuffer(self._cells, np.uint32).take(runs(starts, counts)), counts

    def texts(self, numbers: Rows) -> list[str]:
        return self.take(numbers)[0].tobytes().decode().split(_END)[:-1]


class _Pieces(dict[bytes, int]):
    """Numbers the pieces as they come."""

    def __init__(self) -> None:
        super().__init__({_END.encode(): 0})
        self.terms, self.joined, self.keys_of = _Lists(), _Lists(), _Lists()
        self.votes_of = _Lists()
        self.votes: dict[Vote, int] = {}  # numbered
        self.ballots = np.empty((0, len(LANGUAGES)), np.float32)  # by those numbers
        self._add([_END], [_END], [], [frozenset()])  # so that every text has a vote

    def __missing__(self, piece: bytes) -> int:
        text, small = piece.decode(), piece.lower()
        if (bare := piece.strip(_NEVER_AT_AN_END)) != piece:
            number = self[bare]
        elif small != piece and piece.isascii() and not humps(text):
            number = self[small]
        elif small == piece and piece.isalpha() and len(piece) <= LONGEST_PART:
            stemmed, vote = stems([text]), word_vote(text)  # most are such, and need no cutting
            own = [] if text in STOP_WORDS else stemmed
            number = self._add(stemmed, [], own, [vote] if vote else ())
        else:
            terms: list[str] = []
            joined = [] if text.islower() else humps(text)
            keys = joined.copy()
            for each in words_in(text):
                terms += each.terms
                joined += each.joined
                keys += each.keys
            identifier = piece.isascii() and "'" not in text
            number = self._add(terms, joined, keys, () if identifier else votes_in(text))
        self[piece] = number
        return number

    def _add(
        self, terms: list[str], joined: list[str], keys: list[str], votes: Iterable[Vote]
    ) -> int:
        backwards = [
            BACKWARDS + term[::-1]
            for term in terms
            if len(term) >= SHORTEST_COMPOUND and term.isascii() and term.isalpha()
        ]
        self.terms.append_text(" ".join(terms))
        self.joined.append_text(" ".join(joined + backwards))
        self.keys_of.append(map(term_hash, keys))
        self.votes_of.append(map(self._numbered, votes))
        return len(self.terms) - 1

    def _numbered(self, vote: Vote) -> int:
        if vote not in self.votes:
            self.votes[vote] = len(self.votes)
            self.ballots = np.vstack([self.ballots, ballot(vote)])
        return self.votes[vote]

    def tallies(self, numbers: Rows) -> NDArray[np.float32]:
        """The sum of each text's ballots."""
        votes, _ = self.votes_of.take(numbers)
        ends = (votes == 0).nonzero()[0] + 1
        starts = np.append(0, ends)[:-1]
        return np.add.reduceat(self.ballots.take(votes, axis=0), starts)


class Analyser:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Give back the memory that a bulk load used."""
        self._pieces = _Pieces()

    def __call__(self, texts: Sequence[str]) -> Analysed:
        if len(self._pieces) > _MOST_PIECES:
            self.forget()
        known = self._pieces
        texts = list(map(unescaped, texts))
        pieces = f" {_END} ".join([*texts, ""]).encode().translate(_PLAIN).split()
        numbers = np.fromiter(map(known.__getitem__, pieces), np.intp, len(pieces))
        terms = list(map(add, known.terms.texts(numbers), known.joined.texts(numbers)))
        keys, counts = known.keys_of.take(numbers)
        counts = np.diff(counts.cumsum()[numbers == 0], prepend=0)
        return Analysed(terms, keys, counts, verdicts(known.tallies(numbers), texts))

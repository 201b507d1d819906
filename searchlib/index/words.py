"""The word index: tantivy, fed with terms that are already cut and stemmed."""

import json
import math
import re
import struct
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import tantivy
from tantivy import FieldType, Occur, Query

from searchlib.index.arrays import Rows, Scores
from searchlib.index.checkpoint import DamagedIndexError
from searchlib.index.columns import checksum_of
from searchlib.index.messages import BUCKETS

_HEAP_BYTES = 32_000_000
# A search pays for every segment, and tantivy cannot be told to merge them. This much memory puts
# some 600,000 messages in each.
_FIRST_HEAP_BYTES = 160_000_000
_MOST_REMEMBERED = 4096  # answers of one view, since the phrasings of a search share words
_MOST_LISTED = 2000  # terms that begin alike
_MOST_SCORED = 16  # terms that stand for one word
_NOISE = 2e-5  # some ten steps of a float32 at a high score
_SEGMENT_FILES = (".idx", ".pos", ".term", ".fast", ".fieldnorm", ".store")


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("terms", tokenizer_name="whitespace")
    builder.add_text_field("labels", tokenizer_name="whitespace", index_option="basic")
    builder.add_unsigned_field("row", indexed=True, fast=True)
    builder.add_integer_field("sent_at", fast=True)
    return builder.build()


_SCHEMA = _schema()


def term(text: str) -> Query:
    return Query.term_query(_SCHEMA, "terms", text, "freq")


def phrase(terms: Sequence[str]) -> Query:
    return term(terms[0]) if len(terms) == 1 else Query.phrase_query(_SCHEMA, "terms", [*terms])


def any_of(queries: Sequence[Query]) -> Query:
    if len(queries) == 1:
        return queries[0]
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def all_of(
    wanted: Sequence[Query], unwanted: Sequence[Query] = (), welcome: Sequence[Query] = ()
) -> Query:
    if len(wanted) == 1 and not unwanted and not welcome:
        return wanted[0]
    roles = (Occur.Must, wanted), (Occur.MustNot, unwanted), (Occur.Should, welcome)
    return Query.boolean_query([(role, query) for role, queries in roles for query in queries])


def unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0.0)


def any_term(terms: Iterable[str]) -> Query:
    return unscored(Query.term_set_query(_SCHEMA, "terms", list(terms)))


def starting_with(start: str) -> Query:
    return Query.regex_query(_SCHEMA, "terms", f"{re.escape(start)}.*")


def labelled(kind: str, values: Iterable[int]) -> Query:
    """Rows with any of these channels (`c`), authors (`a`), buckets (`b`) or flags (`f`)."""
    return unscored(Query.term_set_query(_SCHEMA, "labels", [f"{kind}{each}" for each in values]))


def among(rows: Rows) -> Query:
    return unscored(Query.term_set_query(_SCHEMA, "row", rows.tolist()))


def sent_between(after: int, before: int) -> Query:
    return unscored(Query.range_query(_SCHEMA, "sent_at", FieldType.Integer, after, before - 1))


T = TypeVar("T")


class WordView:
    """The word index as of one commit."""

    def __init__(self, searcher: tantivy.Searcher, deletions: bool) -> None:
        self._searcher = searcher
        self.deletions = deletions  # whether tantivy's own statistics may count deleted rows
        self._answers: dict[Hashable, Any] = {}

    def entries(self, text: str) -> int:
        """How many rows the files list for a term. Deleted ones stay until tantivy merges."""
        return self.remembered(text, lambda: self._searcher.doc_freq("terms", text))

    def frequency(self, text: str) -> int:
        """How many live rows have a term, whenever tantivy last merged."""
        if not self.deletions:
            return self.entries(text)
        return self._counted(("live", text), lambda: term(text))

    def in_language(self, place: int, terms: tuple[str, ...] = ()) -> int:
        """How many live rows are in a language, and have any of the terms if some are given."""

        def query() -> Query:
            written = Query.term_query(_SCHEMA, "labels", f"l{place}", "basic")
            return all_of([written, any_of(list(map(term, terms)))]) if terms else written

        return self._counted((place, terms), query)

    def _counted(self, key: Hashable, query: Callable[[], Query]) -> int:
        def count() -> int:
            found = self._searcher.search(unscored(query()), 1, count=True)
            return cast("int", found.count)  # type: ignore[attr-defined]  # tantivy's stub lacks it

        return self.remembered(key, count)

    def remembered(self, key: Hashable, find: Callable[[], T]) -> T:
        if (answer := self._answers.get(key)) is None:
            if len(self._answers) >= _MOST_REMEMBERED:
                self._answers.clear()
            answer = self._answers[key] = find()
        return cast("T", answer)

    def starting_with(self, start: str) -> list[str]:
        """The commonest terms that begin so, in the whole index. Never show them to anyone."""
        found = self._searcher.terms_with_prefix("terms", start, limit=_MOST_LISTED)
        return [text for text, _ in found]

    def frequency_of(self, terms: Iterable[str]) -> int:
        """About how many live rows have any of the terms."""
        return min(sum(map(self.frequency, terms)), self._searcher.num_docs)

    def as_one(self, weights: Mapping[str, float]) -> list[Query]:
        """Queries that score weighted terms as one word, whatever rows have been deleted."""
        if len(weights) == 1 and not self.deletions:
            return list(map(term, weights))
        return self.remembered(("query", *weights.items()), lambda: self._weighted(weights))

    def _weighted(self, weights: Mapping[str, float]) -> list[Query]:
        texts = sorted(weights, key=weights.__getitem__, reverse=True)
        rarity = _idf(self.frequency_of(texts[:_MOST_SCORED]), self._searcher.num_docs)
        queries = [
            Query.boost_query(
                term(text), weights[text] * rarity / _idf(self.entries(text), self._rows_listed)
            )
            for text in texts[:_MOST_SCORED]
        ]
        if rest := texts[_MOST_SCORED:]:
            queries.append(Query.const_score_query(any_term(rest), weights[rest[0]] * rarity))
        return queries

    @cached_property
    def _rows_listed(self) -> int:
        """Deleted ones included. Each row has one bucket."""
        return sum(self._searcher.doc_freq("labels", f"b{bucket}") for bucket in range(BUCKETS))

    def top(self, query: Query, limit: int, newest: bool = False) -> tuple[Rows, Scores]:
        """The best rows with their BM25 scores, or the newest with their times."""
        hits = self._searcher.search(
            query, limit, count=False, order_by_field="sent_at" if newest else None
        ).hits
        if not hits:
            return np.empty(0, np.intp), np.empty(0)
        rows = self._searcher.fast_field_values("row", [address for _, address in hits])
        scores = np.fromiter(map(itemgetter(0), hits), float, len(hits))
        return np.fromiter(rows, np.intp, len(hits)), scores if newest else without_noise(scores)


def _idf(holding: int, rows: int) -> float:
    """As tantivy has it."""
    return math.log(1 + (rows - holding + 0.5) / (holding + 0.5))


def without_noise(scores: Scores) -> Scores:
    """Descending scores, made equal where they differ only by the order of adding their terms.

    Rounding alone would part those on either side of a step, such as 1.2345001 and 1.2344999.
    """
    starts = np.ones(len(scores), bool)
    starts[1:] = scores[:-1] - scores[1:] > _NOISE
    return np.asarray(scores[starts][starts.cumsum() - 1].round(3))


class WordIndex:
    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self._folder = folder / "words"
        if create:
            self._folder.mkdir()
            self._index = tantivy.Index(_SCHEMA, str(self._folder))
        else:
            self._index = tantivy.Index.open(str(self._folder))
        self._index.config_reader("manual")

    def view(self, *, deletions: bool) -> WordView:
        self._index.reload()
        return WordView(self._index.searcher(), deletions)

    def writer(self, rows: int) -> "WordWriter":
        """Open for writing after this many rows. Any later ones are a crashed writer's."""
        writer = self._index.writer(_HEAP_BYTES if rows else _FIRST_HEAP_BYTES, 1)
        writer.delete_documents_by_query(
            Query.range_query(_SCHEMA, "row", FieldType.Unsigned, rows, use_inverted_index=True)
        )
        return WordWriter(writer)

    def verify(self) -> None:
        """Check each segment file against the checksum in its footer, which tantivy never does."""
        if self._index.schema != _SCHEMA:
            raise DamagedIndexError("meta.json")
        for segment in json.loads((self._folder / "meta.json").read_bytes())["segments"]:
            deletes = [f".{segment['deletes']['opstamp']}.del"] if segment["deletes"] else []
            for suffix in (*_SEGMENT_FILES, *deletes):
                path = self._folder / (segment["segment_id"].replace("-", "") + suffix)
                with path.open("rb") as file:
                    file.seek(-8, 2)
                    (length,) = struct.unpack("<I", file.read(4))
                    body = file.seek(-8 - length, 2)
                    checksum = json.loads(file.read(length))["crc"]
                if checksum_of(path, body) != checksum:
                    raise DamagedIndexError(path.name)


class WordWriter:
    def __init__(self, writer: tantivy.IndexWriter) -> None:
        self._writer = writer
        self._changed = False

    def add(
        self,
        first: int,
        terms: Iterable[str],
        titles: Iterable[str],
        labels: Iterable[str],
        times: Iterable[int],
    ) -> None:
        """Add messages as the rows from `first` on."""
        self._changed = True
        messages = zip(terms, titles, labels, times, strict=True)
        for row, (own, title, labelled, sent_at) in enumerate(messages, first):
            # One call, where a Document takes six. No term holds what JSON would escape.
            values = f'["{own}","{title}"]' if title else f'"{own}"'
            self._writer.add_json(
                f'{{"terms":{values},"labels":"{labelled}","row":{row},"sent_at":{sent_at}}}'
            )

    def delete(self, rows: Rows) -> None:
        if len(rows):
            self._changed = True
            self._writer.delete_documents_by_query(among(rows))

    def commit(self) -> None:
        if self._changed:
            self._writer.commit()
            self._changed = False

    def close(self) -> None:
        self._writer.wait_merging_threads()

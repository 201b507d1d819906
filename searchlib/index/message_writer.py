"""Turn stored messages into rows of the index's columns and documents of its word index."""

import zlib
from collections.abc import Callable, Collection
from functools import lru_cache
from operator import add

import numpy as np

from searchlib.index.analysis import Analyser
from searchlib.index.arrays import runs
from searchlib.index.columns import Columns
from searchlib.index.messages import buckets_of
from searchlib.index.words import WordWriter
from searchlib.store.source import Batch, Flag, MessageColumns
from searchlib.text.languages import as_evidence
from searchlib.text.names import addressee, tokens
from searchlib.text.words import term_hash

_BETWEEN_PAUSES = 250  # messages, which take some two milliseconds
_FLAG_LABELS = ["".join(f" f{flag.value}" for flag in Flag if flags & flag) for flags in range(256)]
_LANGUAGE_LABELS = [  # by verdict; English has none
    f" l{place}" if place else "" for place in as_evidence(np.arange(256, dtype=np.uint8))[0]
]


class MessageWriter:
    def __init__(
        self, columns: Columns, words: WordWriter, analyse: Analyser, pause: Callable[[], None]
    ) -> None:
        self._columns = columns
        self._words = words
        self._pause = pause
        channel_ids = columns.read("channel_id").tolist()
        self._channels = {channel_id: code for code, channel_id in enumerate(channel_ids)}
        self._analyse = analyse

    def add(self, batch: Batch) -> None:
        messages, channel_ids = batch.messages, batch.messages.channel_ids
        new_channels = [each for each in dict.fromkeys(channel_ids) if each not in self._channels]
        self._channels |= {each: at for at, each in enumerate(new_channels, len(self._channels))}
        channels = list(map(self._channels.__getitem__, channel_ids))
        buckets = buckets_of(np.fromiter(messages.ids, np.int64))
        labels = [
            f"c{channel} a{author} b{bucket}{_FLAG_LABELS[flagged & 255]}"
            for channel, author, bucket, flagged in zip(
                channels, messages.authors, buckets.tolist(), messages.flags, strict=True
            )
        ]
        titles = [batch.titles.get(each, "") for each in channel_ids]
        self._add_words(messages.texts, titles, labels, messages.times)
        self._pause()
        self._add_traits(messages, batch.solved)
        self._columns.extend(
            id=messages.ids,
            revision=messages.revisions,
            sent_at=messages.times,
            author=messages.authors,
            reply_to=messages.replied_to,
            channel=channels,
            bucket=buckets,
            channel_id=new_channels,
        )

    def _add_words(
        self, texts: list[str], titles: list[str], labels: list[str], times: list[int]
    ) -> None:
        numbers = {title: number for number, title in enumerate(dict.fromkeys(titles))}
        titled = list(map(numbers.__getitem__, titles))
        heads = self._analyse(list(numbers))
        first, parts = self._columns.count("id"), []
        for start in range(0, len(texts), _BETWEEN_PAUSES):
            if start:
                self._pause()
            some = slice(start, start + _BETWEEN_PAUSES)
            parts.append(self._analyse(texts[some]))
            above = map(heads.terms.__getitem__, titled[some])
            languages = map(_LANGUAGE_LABELS.__getitem__, parts[-1].languages.tolist())
            labelled = map(add, labels[some], languages)
            self._words.add(first + start, parts[-1].terms, above, labelled, times[some])

        # Each message's own keys, and then its title's.
        keys = np.concatenate([each.keys for each in (heads, *parts)])
        counts = np.concatenate([each.counts for each in (heads, *parts)])
        lists = np.column_stack([np.arange(len(numbers), len(counts)), titled])
        starts, sizes = (counts.cumsum() - counts)[lists], counts[lists]
        totals = sizes.sum(axis=1)
        self._columns.extend(
            keys_start=self._columns.count("key") + totals.cumsum() - totals,
            keys_count=totals,
            keys_own=sizes[:, 0],
            language=np.concatenate([each.languages for each in parts]),
            key=keys.take(runs(starts.ravel(), sizes.ravel())),
        )

    def _add_traits(self, messages: MessageColumns, solved: Collection[int]) -> None:
        """What ranking wants to know of each text, beside its words."""
        texts = messages.texts
        addressed = list(map(addressee, texts))
        flags = np.fromiter(messages.flags, np.int64)
        flags += np.fromiter(["?" in text for text in texts], bool) * Flag.QUESTION
        flags += np.fromiter([not text or text.isspace() for text in texts], bool) * Flag.BLANK
        flags += np.fromiter([certain for _, certain in addressed], bool) * Flag.ADDRESSED
        flags += np.isin(messages.channel_ids, list(solved)) * Flag.SOLVED
        self._columns.extend(
            chars=list(map(len, texts)),
            flags=flags,
            name=[_name_hash(name) or 1 for name in messages.names],
            addressee=[_name_hash(name) for name, _ in addressed],
            digest=[
                zlib.crc32(text.encode(), author & 0xFFFFFFFF)
                for text, author in zip(texts, messages.authors, strict=True)
            ],
        )


@lru_cache(maxsize=4096)
def _name_hash(name: str | None) -> int:
    """People are addressed by the first word of their name. No name gives 0."""
    return term_hash("".join(tokens(name or "")[:1]))

"""What an answer or a summary was made from, and the one rule for whether that still stands.

A source stands while it is in the reader's scope, Discord is known to have it, and it has the
revision that was read.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from bot.access.gate import Gate, Wanted
from bot.assistant.lines import Cited, Kind, Line, fill_marks, source_ids
from searchlib import Filters, Result, Scope
from searchlib.store import revisions
from searchlib.text.words import fold, words_in
from tools.sources import Shown, Sources

_MISSING = 0  # the revision of a channel that was gone before its revision could be noted


@dataclass(frozen=True, slots=True)
class Basis:
    """The revision of each message and channel, by id, and the members who were named."""

    messages: Mapping[int, int] = field(default_factory=dict)
    channels: Mapping[int, int] = field(default_factory=dict)
    members: frozenset[int] = frozenset()

    def __or__(self, later: Self) -> "Basis":
        """Where both have a revision, the one that was read first counts."""
        return Basis(
            {**later.messages, **self.messages},
            {**later.channels, **self.channels},
            self.members | later.members,
        )


def revisions_of(messages: Iterable[Result]) -> dict[int, int]:
    return {message.id: message.revision for message in messages}


async def basis_of(gate: Gate, scope: Scope, sources: Sources) -> Basis:
    """All that was shown, with the channels that its texts and topics name for this scope."""
    database, shown = gate.library.database, sources.shown
    texts = await revisions.of_messages(database, scope, shown.messages)
    topics = await revisions.of_channels(database, scope, sources.named.channels)
    mentioned = [each.mentioned for each in texts.values()]
    mentioned += [each.mentioned for each in topics.values()]
    shown |= Shown(channels=frozenset[int]().union(*mentioned))
    channels = await channel_revisions(gate, scope, shown.channels)
    return Basis(revisions_of(sources), channels, shown.members)


async def channel_revisions(gate: Gate, scope: Scope, ids: frozenset[int]) -> dict[int, int]:
    stored = await revisions.of_channels(gate.library.database, scope, ids)
    return {key: stored[key].revision if key in stored else _MISSING for key in ids}


async def fallen(gate: Gate, scope: Scope, basis: Basis) -> Shown:
    """The part of a basis that no longer stands."""
    database = gate.library.database
    doubts = await gate.confirm(scope, Wanted(list(basis.messages), list(basis.channels)))
    messages = await revisions.of_messages(database, scope, basis.messages)
    channels = await revisions.of_channels(database, scope, basis.channels)

    def differing(read: Mapping[int, int], now: Mapping[int, int]) -> frozenset[int]:
        return frozenset(
            key for key in read if now.get(key) != read[key] or key in doubts.unconfirmed
        )

    silent = set()
    for member_id in basis.members:
        by_member = Filters(author_ids=frozenset({member_id}))
        if not (await gate.library.reader.recent(scope, by_member, limit=1)).messages:
            silent.add(member_id)
    return Shown(
        differing(basis.messages, {key: each.revision for key, each in messages.items()}),
        differing(basis.channels, {key: each.revision for key, each in channels.items()}),
        frozenset(silent),
    )


async def stands(gate: Gate, scope: Scope, basis: Basis) -> bool:
    return await fallen(gate, scope, basis) == Shown()


async def verify(gate: Gate, scope: Scope, lines: Sequence[Line], read: Sequence[Result]) -> Cited:
    """Keep the lines that still stand. `read` is every message that they may have drawn on."""
    gone = (await fallen(gate, scope, Basis(revisions_of(read)))).messages
    kept = surviving(lines, read, gone)
    by_id = {message.id: message for message in read}
    return Cited(tuple(kept), {message_id: by_id[message_id] for message_id in source_ids(kept)})


def surviving(lines: Sequence[Line], read: Sequence[Result], gone: frozenset[int]) -> list[Line]:
    """Drop the lines that cite a message which is gone, or that repeat one without citing it.

    A model's line repeats it if it has a word that none of the other messages has.
    """
    kept = [line for line in lines if gone.isdisjoint(line.source_ids)]
    if not gone:
        return kept
    written = {line: _words(line.text) for line in kept if line.kind is Kind.PROSE}
    lost = {word for message in read if message.id in gone for word in _words(message.text)}
    lost &= set().union(*written.values())
    for message in read:
        if lost and message.id not in gone:
            text = fold(message.text)
            if any(word in text for word in lost):  # far quicker than finding its words
                lost -= _words(message.text)
    return [line for line in kept if lost.isdisjoint(written.get(line, ()))]


def _words(text: str) -> set[str]:
    found = set[str]()
    for word in words_in(fill_marks(text, lambda _: " ")):
        if not word.is_stop:
            found.update(word.joined if word.unspaced else word.parts)
    return found

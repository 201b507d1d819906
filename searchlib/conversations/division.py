"""Divide messages into conversations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from searchlib.conversations.conversation import Conversation, asks, says_something
from searchlib.results import Result
from searchlib.text.names import aliases, possible_aliases

SHORT_THREAD = 40  # messages; a longer thread is divided like a channel
PAUSE = timedelta(minutes=30)  # after a longer silence, only a reply or a name carries on
_LATE = timedelta(hours=12)  # how long a name, or a question that nobody answered, stays open
_RECENT = 12  # messages that tell how the room is talking
_NAME_CHARS = 200  # how far into a text names are looked for


def conversations_in(messages: Iterable[Result]) -> list[Conversation]:
    """Put each message in one conversation. These come in the order in which they began."""
    channels: defaultdict[int, list[Result]] = defaultdict(list)
    for message in sorted(messages, key=lambda each: each.id):
        channels[message.channel_id].append(message)
    found = [Conversation(tuple(group)) for run in channels.values() for group in _divide(run)]
    return sorted(found, key=lambda each: each.messages[0].id)


def _divide(run: Sequence[Result]) -> list[Sequence[Result]]:
    if run[0].thread and len(run) <= SHORT_THREAD:
        return [run]
    room = _Room()
    for message in run:
        room.hear(message)
    return [group.messages for group in room.groups]


@dataclass(eq=False)
class _Group:
    messages: list[Result] = field(default_factory=list)
    authors: set[int] = field(default_factory=set)


class _Room:
    """One channel, as a listener who has followed it so far knows it."""

    def __init__(self) -> None:
        self.groups: list[_Group] = []
        self._group_of: dict[int, _Group] = {}  # by message
        self._latest: dict[int, Result] = {}  # by author
        self._called: dict[str, int] = {}  # authors by alias
        self._heard: list[Result] = []
        self._directed: list[bool] = []

    def hear(self, message: Result) -> None:
        addressed = self._addressed(message)
        group = self._continued(message, addressed)
        if group is None:
            self.groups.append(group := _Group())
        group.messages.append(message)
        group.authors.add(message.author_id)
        self._group_of[message.id] = group
        if message.author_id not in self._latest:
            self._called |= dict.fromkeys(aliases(message.author, ""), message.author_id)
        self._latest[message.author_id] = message
        self._heard.append(message)
        self._directed.append(bool(addressed or message.reply_to))

    def _addressed(self, message: Result) -> Result | None:
        """The latest message of the first member whom this one mentions or names."""
        named = map(self._called.get, possible_aliases(message.text[:_NAME_CHARS]))
        for author_id in (*message.mentions, *filter(None, named)):
            theirs = self._latest.get(author_id)
            if theirs and author_id != message.author_id and _within(_LATE, theirs, message):
                return theirs
        return None

    def _continued(self, message: Result, addressed: Result | None) -> _Group | None:
        if message.reply_to in self._group_of:
            return self._group_of[message.reply_to]
        own = self._latest.get(message.author_id)
        mine = self._group_of[own.id] if own and _within(PAUSE, own, message) else None
        if addressed:
            if mine and addressed.author_id in mine.authors:
                return mine
            return self._group_of[addressed.id]
        if mine or not self._heard:
            return mine
        previous = self._heard[-1]
        last = self._group_of[previous.id]
        opens = asks(message) and says_something(message)
        crowded = len({each.author_id for each in self._heard[-5:]}) == 5
        if crowded or sum(self._directed[-_RECENT:]) >= _RECENT / 4:
            return None
        if _within(timedelta(minutes=3), previous, message):
            return last
        waiting = len(last.authors) == 1 and any(map(asks, last.messages[-3:]))
        if not opens and _within(_LATE if waiting else PAUSE, previous, message):
            return last
        return None


def _within(span: timedelta, earlier: Result, later: Result) -> bool:
    return later.sent_at - earlier.sent_at <= span

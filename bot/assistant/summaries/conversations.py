"""Finding the most-discussed conversations without a model."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from searchlib import Result

PAUSE = timedelta(minutes=20)  # a longer silence ends a conversation
JOIN = timedelta(minutes=3)  # how soon a newcomer must speak to be taken as joining in
MAX_SPAN = timedelta(hours=2)  # a channel that never pauses still has many conversations
MIN_WORDS = 6  # a shorter message, such as a greeting, does not say what the talk is about


@dataclass(frozen=True, slots=True)
class Conversation:
    messages: tuple[Result, ...]  # of one channel, oldest first

    @property
    def people(self) -> int:
        return len({message.author_id for message in self.messages})

    @property
    def weight(self) -> float:
        """Many voices count for more than many lines, so that a monologue does not lead."""
        return self.people * math.log2(1 + len(self.messages))

    @property
    def opener(self) -> Result:
        """The first message that says something."""
        telling = (m for m in self.messages if len(m.text.split()) >= MIN_WORDS)
        return next(telling, None) or max(self.messages, key=lambda m: len(m.text))


def most_discussed(messages: Iterable[Result]) -> list[Conversation]:
    """Group messages, given oldest first, into conversations, and put the liveliest first."""
    channels: dict[int, list[Result]] = {}
    for message in messages:
        channels.setdefault(message.channel_id, []).append(message)
    found = [conversation for channel in channels.values() for conversation in _group(channel)]
    return sorted(found, key=lambda c: (-c.weight, -c.messages[0].id))


def _group(messages: list[Result]) -> list[Conversation]:
    """Follow reply links where there are any; else stay with the author, else with the room."""
    groups: list[list[Result]] = []
    by_message: dict[int | None, list[Result]] = {}
    by_author: dict[int, list[Result]] = {}
    answered = {message.reply_to for message in messages}
    previous: list[Result] | None = None
    for message in messages:
        group = by_message.get(message.reply_to)
        if group is None:
            if _continues(own := by_author.get(message.author_id), message, PAUSE):
                group = own
            elif message.id not in answered and _continues(previous, message, JOIN):
                group = previous
        if group is None:
            groups.append(group := [])
        group.append(message)
        previous = by_message[message.id] = by_author[message.author_id] = group
    return [Conversation(tuple(group)) for group in groups]


def _continues(group: list[Result] | None, message: Result, within: timedelta) -> bool:
    return (
        group is not None
        and message.sent_at - group[-1].sent_at <= within
        and message.sent_at - group[0].sent_at <= MAX_SPAN
    )

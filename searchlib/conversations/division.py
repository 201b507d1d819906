"""Divide messages into conversations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from searchlib.conversations.conversation import Conversation
from searchlib.conversations.room import Room
from searchlib.results import Result

SHORT_THREAD = 40  # messages; a longer thread is divided like a channel


def conversations_in(messages: Iterable[Result]) -> list[Conversation]:
    """Put each message in one conversation. These come in the order in which they began.

    A thread has the id of the message that it was started from, which belongs with the thread.
    A section of a document stands alone.
    """
    ordered = sorted(messages, key=lambda each: each.id)
    threads = {message.channel_id for message in ordered if message.thread}
    channels: defaultdict[int, list[Result]] = defaultdict(list)
    for message in ordered:
        apart = message.id in threads or message.section
        channels[message.id if apart else message.channel_id].append(message)
    found = [conversation for run in channels.values() for conversation in _divide(run)]
    return sorted(found, key=lambda each: each.messages[0].id)


def _divide(run: Sequence[Result]) -> list[Conversation]:
    if 0 < sum(message.thread for message in run) <= SHORT_THREAD:
        return [Conversation(tuple(run))]
    room = Room()
    for message in run:
        room.hear(message)
    return [Conversation(tuple(group.messages), group.links) for group in room.groups]

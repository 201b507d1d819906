"""Choose a period's most-discussed conversations, and what to quote of each, without a model."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import chain

from bot.assistant.quoting import Excerpt
from searchlib import Conversation, Result, conversations_in
from searchlib.conversations.conversation import says_something
from searchlib.conversations.division import SHORT_THREAD

MAX_CONVERSATIONS = 6
LONG_THREAD = 200  # messages; a longer one is used as a channel, and has many subjects
_OWN_CONVERSATIONS = 3  # in the reader's channels, which come first
_QUOTES = 3  # of each conversation: its start, its outcome and its end
_ALL_QUOTES = 12  # are shared out where there are few conversations
_SAME_CHANNEL = 0.6  # the factor for each better conversation of its channel


def most_discussed(
    messages: Iterable[Result], reader_id: int | None = None, own_channel_ids: Collection[int] = ()
) -> list[Excerpt]:
    """The liveliest first. The reader knows what they wrote themselves, so it is not quoted."""
    ranked = _ranked(
        each
        for each in _whole(messages)
        if any(message.author_id != reader_id for message in each.messages)
    )
    talks = [each for each in ranked if len(each.messages) > 1]
    own = [each for each in talks if each.messages[0].channel_id in own_channel_ids]
    chosen = own[:_OWN_CONVERSATIONS]
    chosen += [each for each in ranked[:MAX_CONVERSATIONS] if each not in chosen]
    del chosen[MAX_CONVERSATIONS:]
    if talks and (longest := max(talks, key=lambda each: len(each.messages))) not in chosen:
        chosen[-1] = longest
    quotes = max(_QUOTES, _ALL_QUOTES // max(len(chosen), 1))
    return [_excerpt(each, reader_id, quotes) for each in chosen]


def _whole(messages: Iterable[Result]) -> list[Conversation]:
    """A thread has one title, so it is listed once, unless it is long and there is nothing else."""
    threads: defaultdict[int, list[Result]] = defaultdict(list)
    elsewhere: list[Result] = []
    for message in messages:
        (threads[message.channel_id] if message.thread else elsewhere).append(message)
    if not elsewhere and len(threads) == 1:
        [only] = threads.values()
        if len(only) > LONG_THREAD:
            return conversations_in(only)
    return [*conversations_in(elsewhere), *(Conversation(tuple(each)) for each in threads.values())]


def _ranked(conversations: Iterable[Conversation]) -> list[Conversation]:
    """Single messages come last, and one busy channel does not crowd out all the others."""
    better = Counter[int]()
    scored = []
    for each in sorted(conversations, key=_weight, reverse=True):
        channel_id = each.messages[0].channel_id
        score = _weight(each) * _SAME_CHANNEL ** better[channel_id]
        scored.append(((len(each.messages) > 1, score, each.messages[0].id), each))
        better[channel_id] += 1
    return [each for _, each in sorted(scored, key=lambda pair: pair[0], reverse=True)]


def _weight(conversation: Conversation) -> float:
    """Many voices count for more than many lines, so that a monologue does not lead."""
    first, *others = conversation.messages
    if not others:  # an announcement is pinned, or long
        return first.pinned + math.log2(1 + len(first.text)) / 100
    return conversation.people * math.log2(2 + len(others))


def _excerpt(conversation: Conversation, reader_id: int | None, quotes: int) -> Excerpt:
    parts = [conversation]
    first = conversation.messages[0]
    if first.thread and len(conversation.messages) > SHORT_THREAD:
        # A long thread is a channel in all but name, so its liveliest parts stand for it, unless
        # the post that it is all about is here too.
        divided = sorted(conversations_in(conversation.messages), key=_weight, reverse=True)
        parts = [conversation, *divided] if first.id == first.channel_id else divided
    outlines = [_outline(part, reader_id) for part in parts]
    telling = chain(*(each[:_QUOTES] for each in outlines), *outlines)
    quoted = sorted(list(dict.fromkeys(telling))[:quotes], key=lambda each: each.id)
    return Excerpt(conversation, quoted[0], tuple(quoted))


def _outline(conversation: Conversation, reader_id: int | None) -> list[Result]:
    """How it began, how it ended, and then its answers, the likeliest first."""
    others = Conversation(tuple(m for m in conversation.messages if m.author_id != reader_id))
    if not others.messages:
        return []
    answers = filter(says_something, conversation.answers(conversation.opener))
    ordered = dict.fromkeys([others.opener, others.last_word, *answers])
    return [each for each in ordered if each.author_id != reader_id]

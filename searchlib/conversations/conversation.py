"""A conversation, and the messages in it that a reader most needs."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise

from searchlib.results import Result
from searchlib.text.names import addressee, aliases, tokens
from searchlib.text.references import has_link

PAUSE = timedelta(minutes=30)  # after a longer silence, only a reply or a name carries on
# Lengths are in bytes of UTF-8, which measure what is said more evenly than characters do.
_REMARK_BYTES = 30  # a shorter message is a greeting, thanks or "same here"
_FULL_BYTES = 200  # a longer one is no likelier to be the answer
_QUESTION_MARK = re.compile(r"\?(?![\w=&.])|[？؟\u037e]")  # not the one in a URL
_NEAR_OPENER = 6  # messages after the opener that are taken to be about it
_NEAR = 12  # messages after a question among which an answer needs no reply link


def asks(message: Result) -> bool:
    return _QUESTION_MARK.search(message.text) is not None


def says_something(message: Result) -> bool:
    return size(message) >= _REMARK_BYTES or _is_concrete(message)


@dataclass(frozen=True, slots=True)
class Link:
    """The earlier message that one continues."""

    earlier_id: int
    certainty: float  # from 0 to 1, that the two are of one conversation


@dataclass(frozen=True, slots=True)
class Conversation:
    messages: tuple[Result, ...]  # oldest first; of one channel, but for a thread's starter
    links: Mapping[int, Link] = field(default_factory=dict, compare=False)  # by the later id
    goes_on: bool = False  # the read stopped before its end

    @property
    def people(self) -> int:
        return len({message.author_id for message in self.messages})

    @property
    def opener(self) -> Result:
        """The first message that says or asks something."""
        telling = (each for each in self.messages if says_something(each) or asks(each))
        return next(telling, None) or max(self.messages, key=size)

    @property
    def last_word(self) -> Result:
        """The last message that says something."""
        return next(filter(says_something, reversed(self.messages)), self.messages[-1])

    @property
    def is_thread(self) -> bool:
        """Whether it is the whole of a forum post or a short thread."""
        return self.messages[-1].thread and not self.links

    def question_of(self, message: Result) -> Result | None:
        """The question that a message asks or helps to answer, if it is part of one."""
        if self.is_thread:
            return self.messages[0]
        earlier = [each for each in self.messages if each.id < message.id]
        if message.reply_to in (by_id := {each.id: each for each in earlier}):
            return by_id[message.reply_to]
        # A problem is as often stated as asked about, so an opener needs no question mark.
        if self.opener.id in (each.id for each in (*earlier[-_NEAR_OPENER:], message)):
            return self.opener
        if asks(message) or not earlier:
            return message
        return next(filter(asks, earlier[-1:]), None)

    def resumption(self, message: Result) -> Result | None:
        """What someone last came back to say after a pause, later than this message."""
        onward = pairwise(each for each in self.messages if each.id >= message.id)
        returns = [later for earlier, later in onward if later.sent_at - earlier.sent_at > PAUSE]
        return returns[-1] if returns else None

    def certainties(self, centre: Result) -> dict[int, float]:
        """How certain it is that each message belongs with this one, by id.

        That is the product of the links that lead from one to the other. A short thread has no
        links, and no doubt.
        """
        found = {centre.id: 1.0}
        key = centre.id
        while link := self.links.get(key):
            found[link.earlier_id] = found[key] * link.certainty
            key = link.earlier_id
        for key, link in self.links.items():  # oldest first
            found.setdefault(key, found[link.earlier_id] * link.certainty)
        return {message.id: found.get(message.id, 1.0) for message in self.messages}

    def resolution(self, question: Result | None = None) -> Result | None:
        """The message likeliest to have resolved a question, by default the opener."""
        return next(iter(self.answers(question or self.opener)), None)

    def answers(self, question: Result) -> list[Result]:
        """The later messages that may answer a question, the likeliest first."""
        later = [each for each in self.messages if each.id > question.id]
        asker = question.author_id
        # Whoever asked tends to fall silent, or to thank, just after the answer that worked.
        before_asker = [a for a, b in pairwise(later) if b.author_id == asker != a.author_id]
        acknowledged = {each.reply_to for each in later if each.author_id == asker}
        acknowledged.update(each.id for each in before_asker[-1:])

        spoken = Counter(each.author_id for each in later)
        merits = {}
        for distance, message in enumerate(later):
            direct = message.reply_to == question.id or _addresses(message, question)
            if distance >= _NEAR and not (direct or message.pinned or message.answer):
                continue
            merit = math.sqrt(min(size(message), _FULL_BYTES) / _FULL_BYTES) - distance / 40
            merit += 0.4 * direct + 0.3 * _is_concrete(message) + message.pinned
            merit += 0.4 * (message.id in acknowledged) + 0.2 * (spoken[message.author_id] > 1)
            merit -= 0.5 * asks(message) + 0.5 * (message.author_id == asker) + message.outdated
            merits[message] = merit
        return sorted(merits, key=lambda each: (not each.answer or each.outdated, -merits[each]))


def _addresses(message: Result, other: Result) -> bool:
    name = " ".join(tokens(addressee(message.text)[0]))
    return other.author_id in message.mentions or name in aliases(other.author, "", "")


def size(message: Result) -> int:
    return len(message.text.encode())


def _is_concrete(message: Result) -> bool:
    """Whether it holds code or a link."""
    return "`" in message.text or has_link(message.text)

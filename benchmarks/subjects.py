"""What the operations are aimed at: the extremes of the corpus, and of the server that is added."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from benchmarks.bench import Bench
from benchmarks.corpus import commonest
from benchmarks.workload import words_by_frequency
from bot.errors import UserError
from searchlib import Author
from searchlib.text.stop_words import STOP_WORDS

MEMBERS, THREADS = 100_000, 20_000
FIRST_ID = 10**12
CHANNEL = "crowd"
_SAMPLE = 20_000


def member(number: int) -> Author:
    return Author(FIRST_ID + number, f"Member {number}", f"member{number}")


ONE_MEMBER = member(54_321)


@dataclass(frozen=True)
class Subjects:
    messages: int  # with the added server's
    phrasings: tuple[str, ...]
    stop_word: str  # the commonest word of all
    common: str  # the commonest that is not a stop word
    rare: str
    phrase: str  # the commonest that the stop word begins
    fragment: str  # the commonest that spans a dot or an underscore
    channel: int  # the largest
    server: int  # that channel's
    message: int  # from the middle of that channel
    author: int  # who wrote the most in it

    @classmethod
    def of(cls, bench: Bench) -> "Subjects":
        people = bench.corpus.messages.filter(~bench.corpus.column("bot"))
        corpus = replace(bench.corpus, messages=people)
        words = [word for word in words_by_frequency(corpus) if word.isalpha()]
        telling = [word for word in words if word not in STOP_WORDS and len(word) > 3]
        sample = "\n".join(corpus.texts(_SAMPLE)).lower()
        [channel] = commonest(corpus.column("channel_id"), 1)
        rows = (corpus.column("channel_id") == channel).nonzero()[0]
        return cls(
            len(bench.corpus) + MEMBERS,
            bench.questions[0].phrasings,
            words[0],
            telling[0],
            telling[len(telling) // 2],
            _commonest_match(rf"\b{words[0]} \w+", sample),
            _commonest_match(r"(?<=[a-z])[a-z][._][a-z]{3}(?=[a-z])", sample),
            channel,
            int(corpus.column("server_id")[rows[0]]),
            int(corpus.ids[rows[len(rows) // 2]]),
            commonest(corpus.column("author_id")[rows], 1)[0],
        )


def _commonest_match(pattern: str, text: str) -> str:
    if not (found := Counter(re.findall(pattern, text))):
        raise UserError(f"The corpus is too small: nothing in it matches {pattern}.")
    return found.most_common(1)[0][0]

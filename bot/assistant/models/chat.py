"""What every chat model takes, gives and raises."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from tools.definition import Declaration, Output


@dataclass(frozen=True, slots=True)
class Call:
    id: str | None
    name: str
    arguments: object  # as the model gave them: the tool validates


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    calls: tuple[Call, ...]
    cut: bool  # the model ran into its output limit
    tokens: int | None  # input, thinking and output; None where the provider does not say
    verbatim: object  # the provider's own form, which goes back untouched: it holds signatures


@dataclass(frozen=True, slots=True)
class Round:
    reply: Reply
    outputs: tuple[Output, ...]  # one for each call, in order


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str
    text: str
    tools: tuple[Declaration, ...] = ()
    rounds: tuple[Round, ...] = ()
    may_call: bool = True

    @property
    def chars(self) -> int:
        size = len(self.system) + len(self.text) + sum(len(str(tool)) for tool in self.tools)
        for done in self.rounds:
            size += len(done.reply.text) + sum(len(str(call)) for call in done.reply.calls)
            size += sum(len(output.text) for output in done.outputs)
        return size


class Failure(Enum):
    """Why there is no answer from a model. Each value is a clause that members are shown."""

    NO_MODEL = "no language model is set up"
    BUDGET = "today's model budget is spent"
    QUOTA = "the model's quota is used up"
    BLOCKED = "the model declined to answer"
    UNAVAILABLE = "the model could not be reached"
    REFUSED = "the model's provider refused the request"
    EMPTY = "the model gave no usable answer"
    OVERTAKEN = "the sources changed while the model was writing"


class NoAnswerError(Exception):
    """A model gave no answer. `detail` is for logs, so it never holds a provider's own words."""

    def __init__(
        self,
        failure: Failure,
        detail: str = "",
        *,
        attempts: int = 1,
        wait: float | None = None,
        tokens: int | None = 0,
    ) -> None:
        super().__init__(f"{failure.value} ({detail})" if detail else failure.value)
        self.failure = failure
        self.attempts = attempts  # how many tries in all this kind of failure deserves
        self.wait = wait  # seconds, where the provider named them
        self.tokens = tokens  # what the failed request cost; None where that is unknown


class ChatModel(Protocol):
    name: str

    async def complete(self, prompt: Prompt) -> Reply:
        """Make one request, with no retry. Raises only NoAnswerError."""

    async def close(self) -> None: ...


TRANSIENT_ATTEMPTS = 3


def unreachable(error: Exception) -> NoAnswerError:
    return NoAnswerError(Failure.UNAVAILABLE, type(error).__name__, attempts=TRANSIENT_ATTEMPTS)


def unusable(reason: str, tokens: int | None) -> NoAnswerError:
    return NoAnswerError(Failure.EMPTY, reason, attempts=2, tokens=tokens)


def http_failure(status: int, *, wait: float | None, exhausted: bool) -> NoAnswerError:
    """Judge an HTTP error. `exhausted` marks a quota that a short wait will not restore."""
    detail = f"HTTP {status}"
    if status == 429:
        attempts = 1 if exhausted else TRANSIENT_ATTEMPTS
        return NoAnswerError(Failure.QUOTA, detail, attempts=attempts, wait=wait)
    if status == 408 or status >= 500:
        return NoAnswerError(Failure.UNAVAILABLE, detail, attempts=TRANSIENT_ATTEMPTS, wait=wait)
    return NoAnswerError(Failure.REFUSED, f"{detail}: check the key and the model's name")


def seconds(text: str) -> float | None:
    """Read the wait that a provider names."""
    return float(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else None

"""What every chat model takes, gives and raises."""

from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from searchlib.remote.retries import ProviderError, RetriableError
from tools.definition import Declaration, Output


@dataclass(frozen=True, slots=True)
class Call:
    id: str | None
    name: str
    arguments: object  # as the model gave them: the tool validates


@dataclass(frozen=True, slots=True)
class ModelReply:
    text: str
    calls: tuple[Call, ...]
    cut: bool  # the model ran into its output limit
    tokens: int | None  # input, thinking and output; None where the provider does not say
    verbatim: object  # the provider's own form, which goes back untouched: it holds signatures


@dataclass(frozen=True, slots=True)
class Round:
    reply: ModelReply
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


class NoAnswerError(RetriableError):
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
        super().__init__(f"{failure.value} ({detail})" if detail else failure.value, attempts, wait)
        self.failure = failure
        self.tokens = tokens  # what the failed request cost; None where that is unknown


class SourcesChangedError(NoAnswerError):
    """What the model was about to be sent is out of date. Reading it afresh may help."""

    def __init__(self) -> None:
        super().__init__(Failure.OVERTAKEN)


class ChatModel(Protocol):
    name: str

    async def complete(self, prompt: Prompt) -> ModelReply:
        """Make one request, with no retry. Raises ProviderError or NoAnswerError."""

    async def close(self) -> None: ...


def unusable(reason: str, tokens: int | None) -> NoAnswerError:
    return NoAnswerError(Failure.EMPTY, reason, attempts=2, wait=0, tokens=tokens)


def failed(error: ProviderError) -> NoAnswerError:
    if error.code == "content_filter":
        return NoAnswerError(Failure.BLOCKED, "the prompt was blocked")
    if error.status != 429 and not error.unavailable:
        return NoAnswerError(Failure.REFUSED, f"{error}: check the key and the model's name")
    failure = Failure.UNAVAILABLE if error.unavailable else Failure.QUOTA
    return NoAnswerError(failure, str(error), attempts=error.attempts, wait=error.wait)

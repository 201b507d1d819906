"""What every chat model takes, gives and raises."""

from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from searchlib.remote.retries import RetriableError
from tools.definition import Declaration, Output


@dataclass(frozen=True, slots=True)
class Call:
    id: str | None
    name: str
    arguments: object  # as the model gave them: the tool validates

    @property
    def fields(self) -> dict[str, object]:
        """The arguments to send back in the history, where servers refuse all but an object."""
        return self.arguments if isinstance(self.arguments, dict) else {}


@dataclass(frozen=True, slots=True)
class ModelReply:
    text: str
    calls: tuple[Call, ...]
    cut: bool  # the model ran into its output limit
    tokens: int | None  # input, thinking and output; None where the provider does not say
    prompt_tokens: int | None  # the input alone, as the server counted it
    # The provider's own form, which goes back untouched: it holds signatures. None where the
    # calls were read from the text, and so have no such form.
    verbatim: object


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
    def offered(self) -> tuple[Declaration, ...]:
        """The tools to send. Some servers ignore an order to call none, so then none is sent."""
        return self.tools if self.may_call else ()

    @property
    def content(self) -> str:
        """All that the model reads apart from the tools' declarations, for measuring."""
        texts = [self.system, self.text]
        for done in self.rounds:
            texts.append(done.reply.text)
            texts += (f"{call.name} {call.arguments}" for call in done.reply.calls)
            texts += (output.text for output in done.outputs)
        return "\n".join(texts)


class Failure(Enum):
    """Why there is no answer from a model. Each value is a clause that members are shown."""

    NO_MODEL = "no language model is set up"
    BUDGET = "today's model budget is spent"
    QUOTA = "the model's quota is used up"
    BLOCKED = "the model declined to answer"
    UNAVAILABLE = "the model could not be reached"
    REFUSED = "the model's provider refused the request"
    TOO_LONG = "the request is too long for the model"
    EMPTY = "the model gave no usable answer"
    OVERTAKEN = "the sources changed while the model was writing"


class NoAnswerError(RetriableError):
    """A model gave no answer.

    `detail` is for logs, and names the remedy. It never holds the provider's own words, which may
    quote a message. Those are in `said`, for `doctor` alone.
    """

    def __init__(
        self,
        failure: Failure,
        detail: str = "",
        *,
        attempts: int = 1,
        wait: float | None = None,
        tokens: int | None = 0,
        said: str = "",
    ) -> None:
        super().__init__(f"{failure.value} ({detail})" if detail else failure.value, attempts, wait)
        self.failure = failure
        self.said = said
        self.tokens = tokens  # what the failed request cost; None where that is unknown


class SourcesChangedError(NoAnswerError):
    """What the model was about to be sent is out of date. Reading it afresh may help."""

    def __init__(self) -> None:
        super().__init__(Failure.OVERTAKEN)


class TooLongError(NoAnswerError):
    """The prompt does not fit the model's context. A shorter one may."""

    def __init__(
        self, context: int | None = None, *, tokens: int | None = 0, said: str = ""
    ) -> None:
        remedy = "give the model a larger context, or set CHAT_CONTEXT_TOKENS to the one it has"
        super().__init__(Failure.TOO_LONG, remedy, tokens=tokens, said=said)
        self.context = context  # where the server named it


class ToolsRefusedError(NoAnswerError):
    """The model or its server takes no tools. The same prompt without them may do."""

    def __init__(self, said: str) -> None:
        super().__init__(Failure.REFUSED, "it takes no tools", said=said)


class ChatModel(Protocol):
    name: str
    hosted: bool  # by a provider whose models all have a large context

    async def context_tokens(self) -> int | None:
        """The context that the server gives this model, if it tells."""

    async def complete(self, prompt: Prompt) -> ModelReply:
        """Make one request, with no retry. Raises ProviderError or NoAnswerError."""

    async def close(self) -> None: ...


def unusable(reason: str, tokens: int | None) -> NoAnswerError:
    return NoAnswerError(Failure.EMPTY, reason, attempts=2, wait=0, tokens=tokens)

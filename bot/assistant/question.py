"""A question, and what comes back."""

from dataclasses import dataclass
from enum import StrEnum

from bot.assistant.basis import Basis
from bot.assistant.lines import Cited, Line
from bot.assistant.models.chat import Failure
from bot.errors import UserError
from searchlib.text.references import storable

MAX_QUESTION_CHARS = 4000  # the longest message that Discord allows


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    asker: str
    server_id: int | None = None  # None for the operator, whose questions are not metered
    asker_id: int | None = None
    channel: str | None = None
    channel_id: int | None = None
    reply_to: int | None = None  # a message that the question replies to
    message_id: int | None = None  # the question itself, where it was asked in a message
    leads: tuple[int, ...] = ()  # of a forum post: the messages that are likely to answer it

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", storable(self.text).strip())
        if not self.text:
            raise UserError("The question is empty. Say what you would like to know.")
        if len(self.text) > MAX_QUESTION_CHARS:
            raise UserError(
                f"The question is {len(self.text):,} characters long and the limit is "
                f"{MAX_QUESTION_CHARS:,}. Shorten it."
            )


@dataclass(frozen=True, slots=True)
class Exchange:
    """An earlier question of a conversation, with its answer."""

    question: str
    lines: tuple[Line, ...]
    basis: Basis


class Outcome(StrEnum):
    FOUND = "found"
    NOTHING = "nothing"  # the history was searched, and has no answer
    FAILED = "failed"  # it could not be searched, or what was found could not be checked

    @classmethod
    def of(cls, *, found: bool, failed: bool) -> "Outcome":
        if found:
            return cls.FOUND
        return cls.FAILED if failed else cls.NOTHING


@dataclass(frozen=True, slots=True)
class Response:
    question: str  # with its channel mentions named for this reader
    cited: Cited
    basis: Basis  # all that the answer may draw on, earlier exchanges included
    failure: Failure | None  # why this is a list of conversations and not a model's answer
    outcome: Outcome = Outcome.FOUND
    forgot: bool = False  # some earlier exchanges could not be used

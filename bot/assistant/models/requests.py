"""One request to a model: paid for, limited in time, and retried where that can help."""

import asyncio

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_before_delay

from bot.assistant.budget import Budget, Payer
from bot.assistant.models.chat import ChatModel, Failure, NoAnswerError, Prompt, Reply, unusable

CHARS_PER_TOKEN = 3  # low on purpose: handles, times and names are dense in tokens
PATIENCE_SECONDS = 120  # no retry starts later than this after the first try
BACKOFF_SECONDS = 1.0
_REPLY_TOKENS = 1000


class Requests:
    def __init__(self, budget: Budget, timeout: float) -> None:
        self._budget = budget
        self._timeout = timeout

    async def send(self, model: ChatModel, prompt: Prompt, payer: Payer) -> Reply:
        """Return a reply that has text or, where the prompt allows them, calls."""
        too_late = stop_before_delay(PATIENCE_SECONDS)
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(NoAnswerError),
            stop=lambda state: state.attempt_number >= _error(state).attempts or too_late(state),
            wait=_wait,
            reraise=True,
        )
        return await retrying(self._send_once, model, prompt, payer)

    async def _send_once(self, model: ChatModel, prompt: Prompt, payer: Payer) -> Reply:
        estimate = prompt.chars // CHARS_PER_TOKEN + _REPLY_TOKENS
        reservation = await self._budget.reserve(payer, estimate)
        try:
            async with asyncio.timeout(self._timeout):
                reply = await model.complete(prompt)
        except TimeoutError:
            # The estimate stays charged: the provider may well have done the work.
            raise NoAnswerError(Failure.UNAVAILABLE, "timed out") from None
        except NoAnswerError as error:
            await self._budget.settle(reservation, error.tokens)
            raise
        await self._budget.settle(reservation, reply.tokens)
        if not (reply.text.strip() or (reply.calls and prompt.may_call)):
            raise unusable("no text", reply.tokens)
        return reply


def _error(state: RetryCallState) -> NoAnswerError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, NoAnswerError)
    return error


def _wait(state: RetryCallState) -> float:
    error = _error(state)
    if error.wait is not None:
        return error.wait
    return 0 if error.failure is Failure.EMPTY else BACKOFF_SECONDS * state.attempt_number**2

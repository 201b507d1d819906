"""One request to a model: paid for, limited in time, and retried where that can help."""

import asyncio
from collections.abc import Awaitable, Callable

from bot.assistant.budget import Budget, Payer
from bot.assistant.models.chat import (
    ChatModel,
    Failure,
    ModelReply,
    NoAnswerError,
    Prompt,
    failed,
    unusable,
)
from searchlib.remote.retries import ProviderError, with_retries

CHARS_PER_TOKEN = 3  # low on purpose: handles, times and names are dense in tokens
_REPLY_TOKENS = 1000

Guard = Callable[[], Awaitable[object]]  # raises NoAnswerError if a prompt must not be sent now
Watcher = Callable[[str, int | None, Failure | None], None]  # the model, its tokens, any failure


class Requests:
    def __init__(self, budget: Budget, timeout: float) -> None:
        self._budget = budget
        self._timeout = timeout
        self.watcher: Watcher = lambda *_: None

    async def send(
        self, model: ChatModel, prompt: Prompt, payer: Payer, guard: Guard | None = None
    ) -> ModelReply:
        """Return a reply that has text or, where the prompt allows them, calls."""

        async def attempt() -> ModelReply:
            if guard:
                await guard()
            return await self._send_watched(model, prompt, payer)

        return await with_retries(attempt)

    async def _send_watched(self, model: ChatModel, prompt: Prompt, payer: Payer) -> ModelReply:
        try:
            reply = await self._send_once(model, prompt, payer)
        except NoAnswerError as error:
            self.watcher(model.name, error.tokens, error.failure)
            raise
        self.watcher(model.name, reply.tokens, None)
        return reply

    async def _send_once(self, model: ChatModel, prompt: Prompt, payer: Payer) -> ModelReply:
        estimate = prompt.chars // CHARS_PER_TOKEN + _REPLY_TOKENS
        reservation = await self._budget.reserve(payer, estimate)
        try:
            async with asyncio.timeout(self._timeout):
                reply = await model.complete(prompt)
        except TimeoutError:
            # The estimate stays charged: the provider may well have done the work.
            raise NoAnswerError(Failure.UNAVAILABLE, "timed out") from None
        except ProviderError as error:
            await self._budget.settle(reservation, 0)
            raise failed(error) from None
        except NoAnswerError as error:
            await self._budget.settle(reservation, error.tokens)
            raise
        await self._budget.settle(reservation, reply.tokens)
        if not (reply.text.strip() or (reply.calls and prompt.may_call)):
            raise unusable("no text", reply.tokens)
        return reply

"""The tool loop: bounded in rounds, tokens and time, and ending in a request for the answer."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic

import structlog

from bot.assistant import sizing
from bot.assistant.budget import Budget, Payer
from bot.assistant.models.chat import (
    Call,
    ChatModel,
    Failure,
    ModelReply,
    NoAnswerError,
    Prompt,
    Round,
    TooLongError,
    ToolsRefusedError,
    unusable,
)
from bot.assistant.models.refusals import failed
from bot.assistant.models.replies import understood
from bot.assistant.prompts import ANSWER_NOW
from bot.assistant.sizing import Capacity
from bot.config.settings import AssistantSettings
from searchlib.remote.retries import ProviderError, with_retries
from tools.definition import Declaration, Output
from tools.toolbox import Toolbox

MAX_ROUNDS = 6
MAX_CALLS = 8  # in one round
MAX_TOKENS = 300_000  # over all rounds, before the last request
RESEARCH_SECONDS = 90
TOTAL_SECONDS = 600  # with every retry and model; Discord allows 900 for a reply
MAX_SHRINKS = 3  # each halves the room, after a prompt proved too long
_REPLY_TOKENS = 1000
_LEAST_RESULT = 350  # tokens; a smaller result is not worth a round

# Writes the first turn in about so many characters. Raises TooLongError if they are of no use.
Opening = Callable[[int], Awaitable[str]]
Progress = Callable[[str], Awaitable[None]]
Guard = Callable[[], Awaitable[object]]  # raises NoAnswerError if a prompt must not be sent now
Watcher = Callable[[str, int | None, Failure | None], None]  # the model, its tokens, any failure
Send = Callable[[Prompt], Awaitable[ModelReply]]

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    cut: bool  # the model ran into its output limit


class Assistant:
    def __init__(
        self, models: Sequence[ChatModel], budget: Budget, settings: AssistantSettings
    ) -> None:
        self.budget = budget
        self._timeout = settings.chat_timeout_seconds
        self.capacities = [
            Capacity(model, settings.chat_context_tokens, self._timeout) for model in models
        ]
        self._watcher: Watcher = lambda *_: None
        self.available = bool(models)
        self.model_name = models[0].name if models else None

    def watch(self, watcher: Watcher) -> None:
        """Report every request to a model, retries included."""
        self._watcher = watcher

    async def room(self, system: str, tools: Sequence[Declaration]) -> int:
        """The tokens that the first model has for an opening."""
        await self.capacities[0].learn()
        return self.capacities[0].opening_tokens(system, tools)

    async def run(
        self,
        system: str,
        opening: str | Opening,
        payer: Payer,
        toolbox: Toolbox | None = None,
        progress: Progress | None = None,
        guard: Guard | None = None,
    ) -> Completion:
        """Get an answer from the first model that gives one, or raise NoAnswerError.

        An opening that is a function is written to fit each model, and again if it did not.
        """
        failure = NoAnswerError(Failure.NO_MODEL)
        rewind = toolbox.sources.checkpoint() if toolbox else lambda: None
        try:
            async with asyncio.timeout(TOTAL_SECONDS):
                for capacity in self.capacities:
                    model, send = capacity.model, partial(self._send, capacity, payer, guard)
                    try:
                        # Each model starts afresh: one model's signatures mean nothing to another.
                        chat = _Chat(capacity, send, system, toolbox, progress, rewind)
                        return await chat.complete(opening)
                    except NoAnswerError as error:
                        log.warning("no answer from the model", model=model.name, reason=str(error))
                        if error.failure in (Failure.BUDGET, Failure.BLOCKED, Failure.OVERTAKEN):
                            raise
                        failure = error
        except TimeoutError:
            raise NoAnswerError(Failure.UNAVAILABLE, "timed out") from None
        raise failure

    async def _send(
        self, capacity: Capacity, payer: Payer, guard: Guard | None, prompt: Prompt
    ) -> ModelReply:
        """Return a reply that has text or, where allowed, calls. Retry where that can help."""

        async def attempt() -> ModelReply:
            if guard:
                await guard()
            try:
                reply = await self._send_once(capacity, payer, prompt)
            except NoAnswerError as error:
                self._watcher(capacity.model.name, error.tokens, error.failure)
                if error.failure is Failure.UNAVAILABLE and not capacity.told:
                    capacity.forget()  # It may tell once it is up.
                raise
            self._watcher(capacity.model.name, reply.tokens, None)
            return reply

        return await with_retries(attempt)

    async def _send_once(self, capacity: Capacity, payer: Payer, prompt: Prompt) -> ModelReply:
        reservation = await self.budget.reserve(payer, sizing.prompt_tokens(prompt) + _REPLY_TOKENS)
        try:
            async with asyncio.timeout(self._timeout):
                reply = understood(await capacity.model.complete(prompt), prompt)
        except TimeoutError:
            # The estimate stays charged: the provider may well have done the work.
            remedy = "timed out: raise CHAT_TIMEOUT_SECONDS, or choose a quicker model"
            raise NoAnswerError(Failure.UNAVAILABLE, remedy) from None
        except ProviderError as error:
            await self.budget.settle(reservation, 0)
            raise failed(error, with_tools=bool(prompt.offered)) from None
        except NoAnswerError as error:
            await self.budget.settle(reservation, error.tokens)
            raise
        await self.budget.settle(reservation, reply.tokens)
        if capacity.truncated(prompt, reply):
            raise TooLongError(tokens=reply.tokens)
        capacity.counted(prompt, reply)
        if not (reply.text or (reply.calls and prompt.offered)):
            raise unusable("no text", reply.tokens)
        return reply


@dataclass(eq=False)
class _Chat:
    """One model's work on one request."""

    _capacity: Capacity
    _send: Send
    _system: str
    _toolbox: Toolbox | None
    _progress: Progress | None
    _rewind: Callable[[], None]  # forgets the handles that an earlier try was shown
    _share: float = 1.0  # of the room that the estimates leave, how much to fill
    _rounds: int = 0  # in the latest try

    async def complete(self, opening: str | Opening) -> Completion:
        """Start again with less, or without tools, for as long as the server asks for that."""
        capacity = self._capacity
        await capacity.learn()
        tools = self._toolbox.declarations if self._toolbox else ()
        ceiling, shrinks = capacity.context, 0
        while True:
            context, offering = capacity.context, capacity.takes_tools
            self._rewind()
            text = await self._written(opening, tools, ceiling)
            try:
                reply = await self._converse(Prompt(self._system, text, tools, may_call=offering))
                return Completion(reply.text, reply.cut)
            except ToolsRefusedError:
                capacity.takes_tools = False
            except TooLongError as error:
                capacity.overflowed(error.context)
                shrinks += 1
                if shrinks > MAX_SHRINKS or (isinstance(opening, str) and not self._rounds):
                    raise
                if capacity.context == context:  # The estimate was wrong, not the context.
                    self._share /= 2
                    if not self._rounds or shrinks > 1:
                        ceiling = sizing.estimate(text) // 2

    async def _written(
        self, opening: str | Opening, tools: Sequence[Declaration], ceiling: int
    ) -> str:
        """An opening that needs the tools' room gets it."""
        if isinstance(opening, str):
            return opening
        room = partial(self._capacity.opening_tokens, self._system)
        try:
            return await sizing.fitted(opening, str, min(room(tools), ceiling))
        except TooLongError:
            return await sizing.fitted(opening, str, min(room(()), ceiling))

    async def _converse(self, prompt: Prompt) -> ModelReply:
        toolbox, capacity = self._toolbox, self._capacity
        declared = sizing.tool_tokens(prompt.tools)
        deadline = monotonic() + RESEARCH_SECONDS
        self._rounds = spent = 0
        taken = sizing.estimate(prompt.content)  # by all but the declarations
        if taken > capacity.context:
            raise TooLongError
        while (
            toolbox
            and prompt.may_call
            and self._rounds < MAX_ROUNDS
            and spent < MAX_TOKENS
            and monotonic() < deadline
            and capacity.usable - taken >= max(declared, _LEAST_RESULT)
        ):
            reply = await self._send(prompt)
            if not reply.calls:
                return reply
            spent += reply.tokens or taken + declared
            left = capacity.usable - taken
            # Half of what is left, so that one long list leaves room to follow it up. Where
            # little is left this is the last round, and it has the declarations' room as well.
            room = max((left - declared) // 2, min(left, declared), _LEAST_RESULT)
            outputs = await self._results(toolbox, reply.calls, int(room * self._share))
            prompt = replace(prompt, rounds=(*prompt.rounds, Round(reply, outputs)))
            taken = sizing.estimate(prompt.content)
            self._rounds += 1
        return await self._send(_last(prompt))

    async def _results(
        self, toolbox: Toolbox, calls: Sequence[Call], tokens: int
    ) -> tuple[Output, ...]:
        """Providers insist on a result for every call, so the surplus ones get an error."""
        await toolbox.recheck()  # before the progress report, which quotes the model
        if self._progress and (activity := toolbox.activity(calls[0].name, calls[0].arguments)):
            await self._progress(activity)
        run, rewind = calls[:MAX_CALLS], toolbox.sources.checkpoint()

        async def results(room: int) -> list[Output]:
            rewind()  # What only a longer writing held is never shown, so it must not be citable.
            share = room // len(run)
            return await asyncio.gather(*(toolbox.call(c.name, c.arguments, share) for c in run))

        outputs = await sizing.fitted(results, lambda done: "".join(o.text for o in done), tokens)
        surplus = Output(f"Not run: at most {MAX_CALLS} calls at once.", error=True)
        return (*outputs, *(surplus for _ in calls[MAX_CALLS:]))


def _last(prompt: Prompt) -> Prompt:
    """The request that offers no tools, and says so.

    That is said in the last result, because some servers take no other turn after a result.
    """
    if not prompt.tools:
        return prompt
    if not prompt.rounds:
        return replace(prompt, system=f"{prompt.system}\n\n{ANSWER_NOW}", may_call=False)
    *rounds, done = prompt.rounds
    *outputs, output = done.outputs
    outputs.append(replace(output, text=f"{output.text}\n\n{ANSWER_NOW}"))
    return replace(prompt, rounds=(*rounds, Round(done.reply, tuple(outputs))), may_call=False)

"""The tool loop: bounded in rounds, tokens and time, and ending in a request for the answer."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic

import structlog

from bot.assistant.budget import Budget, Payer
from bot.assistant.models import chat
from bot.assistant.models.chat import Call, ChatModel, Failure, ModelReply, NoAnswerError, Prompt
from bot.assistant.prompts import ANSWER_NOW
from bot.config.settings import AssistantSettings
from searchlib.remote.retries import ProviderError, with_retries
from tools.definition import Declaration, Output
from tools.toolbox import Toolbox

MAX_ROUNDS = 6
MAX_CALLS = 8  # in one round
MAX_TOKENS = 300_000  # over all rounds, before the last request
RESEARCH_SECONDS = 90
TOTAL_SECONDS = 600  # with every retry and model; Discord allows 900 for a reply
CHARS_PER_TOKEN = 3  # low on purpose: handles, times and names are dense in tokens
_REPLY_TOKENS = 1000
_ANSWER_SHARE = 0.2  # of the context, kept free for the model's thinking and answer
_LEAST_ROOM = 1000  # characters; a smaller result is not worth a round

Opening = Callable[[int], Awaitable[str]]  # writes the first turn in about so many characters
Progress = Callable[[str], Awaitable[None]]
Guard = Callable[[], Awaitable[object]]  # raises NoAnswerError if a prompt must not be sent now
Watcher = Callable[[str, int | None, Failure | None], None]  # the model, its tokens, any failure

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
        self._models = models
        self._timeout = settings.chat_timeout_seconds
        self._watcher: Watcher = lambda *_: None
        self.available = bool(models)
        self.model_name = models[0].name if models else None
        self.context_chars = round(
            settings.chat_context_tokens * (1 - _ANSWER_SHARE) * CHARS_PER_TOKEN
        )

    def watch(self, watcher: Watcher) -> None:
        """Report every request to a model, retries included."""
        self._watcher = watcher

    async def run(
        self,
        system: str,
        opening: str | Opening,
        payer: Payer,
        toolbox: Toolbox | None = None,
        progress: Progress | None = None,
        guard: Guard | None = None,
    ) -> Completion:
        """Get an answer from the first model that gives one, or raise NoAnswerError."""
        text = opening if isinstance(opening, str) else await opening(self.context_chars // 2)
        prompt = Prompt(system, text, toolbox.declarations if toolbox else ())
        failure = NoAnswerError(Failure.NO_MODEL)
        try:
            async with asyncio.timeout(TOTAL_SECONDS):
                for model in self._models:
                    send = partial(self._send, model, payer, guard)
                    try:
                        # Each model starts afresh: one model's signatures mean nothing to another.
                        return await self._converse(send, prompt, toolbox, progress)
                    except NoAnswerError as error:
                        log.warning("no answer from the model", model=model.name, reason=str(error))
                        if error.failure in (Failure.BUDGET, Failure.BLOCKED, Failure.OVERTAKEN):
                            raise
                        failure = error
        except TimeoutError:
            raise NoAnswerError(Failure.UNAVAILABLE, "timed out") from None
        raise failure

    async def _converse(
        self,
        send: Callable[[Prompt], Awaitable[ModelReply]],
        prompt: Prompt,
        toolbox: Toolbox | None,
        progress: Progress | None,
    ) -> Completion:
        deadline = monotonic() + RESEARCH_SECONDS
        tokens = 0
        while (
            toolbox
            and len(prompt.rounds) < MAX_ROUNDS
            and tokens < MAX_TOKENS
            and monotonic() < deadline
            and self.context_chars - prompt.chars >= _LEAST_ROOM
        ):
            reply = await send(prompt)
            if not reply.calls:
                return Completion(reply.text, reply.cut)
            tokens += reply.tokens or prompt.chars // CHARS_PER_TOKEN
            await toolbox.recheck()  # before the progress report, which quotes the model
            first = reply.calls[0]
            if progress and (activity := toolbox.activity(first.name, first.arguments)):
                await progress(activity)
            # Half of what is left, so that one long list leaves room to follow it up.
            room = max((self.context_chars - prompt.chars) // 2, _LEAST_ROOM)
            outputs = await _run_calls(toolbox, reply.calls, room)
            prompt = replace(prompt, rounds=(*prompt.rounds, chat.Round(reply, outputs)))

        system = f"{prompt.system}\n\n{ANSWER_NOW}" if toolbox else prompt.system
        reply = await send(replace(prompt, system=system, may_call=False))
        return Completion(reply.text, reply.cut)

    async def _send(
        self, model: ChatModel, payer: Payer, guard: Guard | None, prompt: Prompt
    ) -> ModelReply:
        """Return a reply that has text or, where allowed, calls. Retry where that can help."""

        async def attempt() -> ModelReply:
            if guard:
                await guard()
            try:
                reply = await self._send_once(model, payer, prompt)
            except NoAnswerError as error:
                self._watcher(model.name, error.tokens, error.failure)
                raise
            self._watcher(model.name, reply.tokens, None)
            return reply

        return await with_retries(attempt)

    async def _send_once(self, model: ChatModel, payer: Payer, prompt: Prompt) -> ModelReply:
        estimate = prompt.chars // CHARS_PER_TOKEN + _REPLY_TOKENS
        reservation = await self.budget.reserve(payer, estimate)
        try:
            async with asyncio.timeout(self._timeout):
                reply = await model.complete(prompt)
        except TimeoutError:
            # The estimate stays charged: the provider may well have done the work.
            raise NoAnswerError(Failure.UNAVAILABLE, "timed out") from None
        except ProviderError as error:
            await self.budget.settle(reservation, 0)
            raise chat.failed(error) from None
        except NoAnswerError as error:
            await self.budget.settle(reservation, error.tokens)
            raise
        await self.budget.settle(reservation, reply.tokens)
        if not (reply.text.strip() or (reply.calls and prompt.may_call)):
            raise chat.unusable("no text", reply.tokens)
        return reply

    async def check(self) -> list[tuple[str, str | None]]:
        """Try one small round trip with a tool on each model. Return its name and any problem."""
        return [(model.name, await self._problem(model)) for model in self._models]

    async def _problem(self, model: ChatModel) -> str | None:
        word = {"type": "object", "properties": {"word": {"type": "string"}}}
        prompt = Prompt(
            "This is a test of the connection.",
            "Call echo with the word ready, then repeat what it returns.",
            (Declaration("echo", "Return the word.", word),),
        )
        send = partial(self._send, model, Payer(None), None)
        try:
            reply = await send(prompt)
            if not reply.calls:
                return "the model called no tool, so it cannot search"
            done = chat.Round(reply, tuple(Output("ready") for _ in reply.calls))
            await send(replace(prompt, rounds=(done,), may_call=False))
        except NoAnswerError as error:
            return str(error)
        return None


async def _run_calls(toolbox: Toolbox, calls: Sequence[Call], room: int) -> tuple[Output, ...]:
    """Providers insist on a result for every call, so the surplus ones get an error."""
    run = calls[:MAX_CALLS]
    outputs = await asyncio.gather(
        *(toolbox.call(call.name, call.arguments, room // len(run)) for call in run)
    )
    surplus = Output(f"Not run: at most {MAX_CALLS} calls at once.", error=True)
    return (*outputs, *(surplus for _ in calls[MAX_CALLS:]))

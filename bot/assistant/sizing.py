"""How much a model can read: estimates of tokens, and what is known of its context."""

import asyncio
import json
import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from time import monotonic
from typing import TypeVar

from bot.assistant.models.chat import ChatModel, ModelReply, Prompt
from tools.definition import Declaration

SMALL_CONTEXT = 4096  # assumed of a server that does not tell; it is Ollama's default
LARGE_CONTEXT = 128_000  # assumed of a hosted model; for cost, also the most used unless it is set
LEAST_CONTEXT = 2048  # no server gives less, so a shorter prompt was not cut
CHARS_PER_TOKEN = 3  # in a transcript in English: handles, times and names are dense in tokens
REMEMBERED_SECONDS = 300  # a server can be restarted with another context, or another model
_ANSWER_SHARE = 0.2  # of the context, kept free for the model's thinking and answer
_RESULTS_SHARE = 0.25  # of the rest, kept free at first for the results of tools
_TOOLS_PREAMBLE = 100  # tokens in which a chat template explains how to call
_SLACK = 8  # tokens by which two counts of one prompt may differ
_REWRITES = 2
_MOST_EXCESS = 1.5  # beyond that, a small context would have no room left at all

_T = TypeVar("_T")


def estimate(text: str) -> int:
    """The tokens in a text, on the high side for a tokenizer that was made for many languages.

    A token is about 3.8 characters of English, one digit, 1.4 Greek letters or 0.9 Chinese ones.
    """
    beyond_ascii = len(text.encode(errors="replace")) - len(text)
    digits = sum(map(text.count, "0123456789"))
    return math.ceil(len(text) / 3.8 + beyond_ascii * 0.45 + digits * 0.75)


def tool_tokens(tools: Sequence[Declaration]) -> int:
    declared = [[tool.name, tool.description, tool.parameters] for tool in tools]
    return estimate(json.dumps(declared)) + _TOOLS_PREAMBLE if tools else 0


def prompt_tokens(prompt: Prompt) -> int:
    return estimate(prompt.content) + tool_tokens(prompt.offered)


async def fitted(
    write: Callable[[int], Awaitable[_T]], text_of: Callable[[_T], str], tokens: int
) -> _T:
    """Have something written in so many tokens, by a writer that counts in characters."""
    room = max(tokens, 0) * CHARS_PER_TOKEN
    written = await write(room)
    for _ in range(_REWRITES):
        text = text_of(written)
        taken = estimate(text)
        if taken <= tokens or not room:
            break
        room = int(min(room, len(text)) * tokens / taken * 0.95)
        written = await write(room)
    return written


class Capacity:
    """What one model can take, as far as the settings, its server and its failures tell."""

    def __init__(self, model: ChatModel, setting: int | None, timeout: float) -> None:
        self.model = model
        self.told: int | None = None  # the context that the server says it gives
        self.context = SMALL_CONTEXT  # the one that prompts are sized for
        self.takes_tools = True
        self._excess = 1.0  # how far the server's counts exceed the estimates
        self._setting = setting
        self._timeout = timeout
        self._asking = asyncio.Lock()
        self._stale_at = -math.inf

    async def learn(self) -> None:
        """Ask the server, unless it was asked lately."""
        async with self._asking:
            if monotonic() < self._stale_at:
                return
            told = None
            with suppress(TimeoutError):
                async with asyncio.timeout(self._timeout):
                    told = await self.model.context_tokens()
            assumed = LARGE_CONTEXT if self.model.hosted else SMALL_CONTEXT
            self.context = self._setting or min(told or assumed, LARGE_CONTEXT)
            self.told, self.takes_tools = told, True
            self._stale_at = monotonic() + REMEMBERED_SECONDS

    def forget(self) -> None:
        self._stale_at = -math.inf

    def overflowed(self, named: int | None) -> None:
        """Believe the server from now on, even against the setting."""
        if named and named >= LEAST_CONTEXT:
            self.told = named
        self.context = min(self.context, self.told or self.context)

    def counted(self, prompt: Prompt, reply: ModelReply) -> None:
        """Learn from the server's count whether this model needs more tokens for this chat.

        It goes in quarters, so that a summary's stages keep their size, and can be used again.
        """
        if reply.prompt_tokens:
            ratio = reply.prompt_tokens / prompt_tokens(prompt)
            self._excess = min(max(math.ceil((ratio - 0.1) * 4) / 4, 1.0), _MOST_EXCESS)

    @property
    def usable(self) -> int:
        """The tokens that a prompt may have, by estimate."""
        return int(self.context * (1 - _ANSWER_SHARE) / self._excess)

    def opening_tokens(self, system: str, tools: Sequence[Declaration]) -> int:
        """The room for a first turn.

        The last request declares no tools, so their results can have the declarations' room.
        """
        declared = tool_tokens(tools) if self.takes_tools else 0
        reserved = max(declared, int(self.usable * _RESULTS_SHARE)) if declared else 0
        return self.usable - estimate(system) - reserved - _SLACK

    def truncated(self, prompt: Prompt, reply: ModelReply) -> bool:
        """Whether the usage figures show that the server dropped part of a prompt in silence.

        It did if it read a whole context's worth, or fewer tokens than there were words. A prompt
        that left the model no room to finish its reasoning counts too.
        """
        read = reply.prompt_tokens
        if not read:
            return False
        filled = (reply.tokens or read) if reply.cut and not reply.text else read
        if self.told and filled >= self.told - _SLACK:
            return True
        least = len(prompt.content.split())
        if prompt.rounds and (before := prompt.rounds[-1].reply.prompt_tokens):
            # What it counted last time is still there, but for the declarations if they went.
            gone = 0 if prompt.may_call else 2 * tool_tokens(prompt.tools)
            added = sum(len(output.text.split()) for output in prompt.rounds[-1].outputs)
            least = max(least, before - gone + added)
        return read < least and prompt_tokens(prompt) > LEAST_CONTEXT

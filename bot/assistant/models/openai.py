"""Any endpoint that speaks OpenAI's chat completions, such as Ollama, llama.cpp or vLLM."""

import json
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from bot.assistant.models.chat import (
    Call,
    Failure,
    NoAnswerError,
    Prompt,
    Reply,
    http_failure,
    seconds,
    unreachable,
    unusable,
)

_END_OF_THINKING = "</think>"  # local servers leave a reasoning model's thoughts in its text


class OpenAIModel:
    def __init__(self, name: str, api_key: str | None, base_url: str | None) -> None:
        self.name = name
        # The SDK insists on a key, and local servers ignore it.
        self._client = openai.AsyncOpenAI(
            api_key=api_key or "unused", base_url=base_url, max_retries=0
        )

    async def complete(self, prompt: Prompt) -> Reply:
        options: dict[str, Any] = {}
        if prompt.tools:
            options["tool_choice"] = "auto" if prompt.may_call else "none"
            options["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": tool.name,
                        "description": tool.description,
                        "parameters": tool.parameters,
                    },
                }
                for tool in prompt.tools
            ]
        try:
            return _reply(
                await self._client.chat.completions.create(
                    model=self.name, messages=_messages(prompt), store=False, **options
                )
            )
        except openai.APIStatusError as error:
            if error.code == "content_filter":
                raise NoAnswerError(Failure.BLOCKED, "the prompt was blocked") from None
            raise http_failure(
                error.status_code,
                wait=seconds(error.response.headers.get("retry-after", "")),
                exhausted=error.code == "insufficient_quota",
            ) from None
        except (openai.APIError, ValueError, AttributeError, TypeError) as error:
            # The SDK validates no reply, so one of another shape fails only as it is read.
            raise unreachable(error) from None

    async def close(self) -> None:
        await self._client.close()


def _messages(prompt: Prompt) -> list[Any]:
    messages: list[object] = [
        {"role": "system", "content": prompt.system},
        {"role": "user", "content": prompt.text},
    ]
    for done in prompt.rounds:
        messages.append(done.reply.verbatim)
        messages += (
            {"role": "tool", "tool_call_id": call.id, "content": "Error: " * out.error + out.text}
            for call, out in zip(done.reply.calls, done.outputs, strict=True)
        )
    return messages


def _reply(completion: ChatCompletion) -> Reply:
    tokens = completion.usage.total_tokens if completion.usage else None
    if not completion.choices:
        raise unusable("no choice", tokens)
    choice = completion.choices[0]
    message = choice.message
    if choice.finish_reason == "content_filter" or message.refusal:
        raise NoAnswerError(Failure.BLOCKED, "the reply was blocked", tokens=tokens)
    calls = tuple(
        Call(call.id, call.function.name, _arguments(call.function.arguments))
        for call in message.tool_calls or ()
        if call.type == "function"
    )
    text = (message.content or "").rpartition(_END_OF_THINKING)[2]
    # Fields that the SDK does not know go back too: some servers keep signatures in them.
    verbatim = message.model_dump(exclude_none=True, exclude={"annotations"}, warnings=False)
    return Reply(text, calls, choice.finish_reason == "length", tokens, verbatim)


def _arguments(text: str) -> object:
    try:
        return json.loads(text or "{}")
    except (ValueError, RecursionError):
        return text

"""Any endpoint that speaks OpenAI's chat completions, such as Ollama, llama.cpp or vLLM."""

import json
from typing import Any

from openai.types.chat import ChatCompletion

from bot.assistant.models.chat import Call, Failure, ModelReply, NoAnswerError, Prompt, unusable
from searchlib.remote.openai import connect, provider_errors

_END_OF_THINKING = "</think>"  # local servers leave a reasoning model's thoughts in its text


class OpenAIModel:
    def __init__(self, name: str, api_key: str | None, base_url: str | None) -> None:
        self.name = name
        self._client = connect(api_key, base_url)

    async def complete(self, prompt: Prompt) -> ModelReply:
        with provider_errors():
            return _reply(await self._client.chat.completions.create(**self.request(prompt)))

    def request(self, prompt: Prompt) -> dict[str, Any]:
        options: dict[str, Any] = {"model": self.name, "messages": _messages(prompt)}
        if self._client.base_url.host.endswith(".openai.com"):
            options["store"] = False  # some other servers refuse the field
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
        return options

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
            {
                "role": "tool",
                "tool_call_id": call.id,
                "content": f"Error: {out.text}" if out.error else out.text,
            }
            for call, out in zip(done.reply.calls, done.outputs, strict=True)
        )
    return messages


def _reply(completion: ChatCompletion) -> ModelReply:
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
    for call, sent in zip(calls, verbatim.get("tool_calls", ()), strict=True):
        if not isinstance(call.arguments, dict):
            sent["function"]["arguments"] = "{}"  # local servers refuse what they cannot parse
    return ModelReply(text, calls, choice.finish_reason == "length", tokens, verbatim)


def _arguments(text: str) -> object:
    try:
        return json.loads(text or "{}")
    except (ValueError, RecursionError):
        return text

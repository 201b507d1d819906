"""Chat Completions, as Ollama, llama.cpp, vLLM, Mistral, OpenRouter and many others speak it.

Replies are read as plain JSON, since few of these servers keep to the SDK's types.
"""

import json
from typing import Any

from bot.assistant.models import servers
from bot.assistant.models.chat import Call, Failure, ModelReply, NoAnswerError, Prompt, unusable
from bot.assistant.models.replies import arguments, call_id
from searchlib.remote.openai import connect, provider_errors, refusal
from tools.definition import Declaration, Output

_CUT = {"length", "model_length"}


class OpenAIModel:
    path = "/chat/completions"

    def __init__(self, name: str, api_key: str | None, base_url: str | None) -> None:
        self.name = name
        self._client = connect(api_key, base_url)
        self.hosted = servers.is_hosted(base_url)
        self._at_openai = servers.is_openai(base_url)

    async def context_tokens(self) -> int | None:
        return None if self._at_openai else await servers.context_tokens(self._client, self.name)

    async def complete(self, prompt: Prompt) -> ModelReply:
        with provider_errors():
            body = self.request(prompt)
            return self.reply(await self._client.post(self.path, cast_to=object, body=body))

    def request(self, prompt: Prompt) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.name, "messages": _messages(prompt)}
        if self._at_openai:
            body["store"] = False  # some other servers refuse the field
        if prompt.offered:
            body["tool_choice"] = "auto"
            body["tools"] = [{"type": "function", "function": function(t)} for t in prompt.offered]
        return body

    def reply(self, completion: Any) -> ModelReply:
        usage = completion.get("usage") or {}
        tokens = count(usage, "total_tokens")
        choice = (completion.get("choices") or [{}])[0]
        # OpenRouter sends its status before its provider has answered, so a 200 can be an error.
        match completion.get("error") or choice.get("error"):
            case {"code": int(status)} as error:
                raise refusal(status, error)
            case error if error:
                raise refusal(500, error)
        message, reason = choice.get("message"), choice.get("finish_reason")
        if reason == "content_filter" or (message and message.get("refusal")):
            raise NoAnswerError(Failure.BLOCKED, "the reply was blocked", tokens=tokens)
        if not message or reason == "error":
            raise unusable("no choice", tokens)

        given = [call for call in message.get("tool_calls") or () if call.get("function")]
        calls = tuple(
            Call(
                call.get("id") or call_id(),
                str(call["function"].get("name") or "unnamed"),
                arguments(call["function"].get("arguments")),
            )
            for call in given
        )
        # Fields that we do not know go back too: some servers keep signatures in them.
        verbatim = {k: v for k, v in message.items() if v is not None and k != "annotations"}
        verbatim["role"] = "assistant"
        verbatim["tool_calls"] = [a | _call(b) for a, b in zip(given, calls, strict=True)]
        text = _text(message.get("content"))
        prompt_tokens = count(usage, "prompt_tokens")
        return ModelReply(text, calls, reason in _CUT, tokens, prompt_tokens, verbatim)

    async def close(self) -> None:
        await self._client.close()


def function(tool: Declaration) -> dict[str, object]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def result(output: Output) -> str:
    return f"Error: {output.text}" if output.error else output.text


def count(usage: dict[str, object], name: str) -> int | None:
    number = usage.get(name)
    return number if isinstance(number, int) and number >= 0 else None


def _messages(prompt: Prompt) -> list[object]:
    messages: list[object] = [
        {"role": "system", "content": prompt.system},
        {"role": "user", "content": prompt.text},
    ]
    for done in prompt.rounds:
        calls = done.reply.calls
        messages.append(
            done.reply.verbatim
            or {"role": "assistant", "content": "", "tool_calls": list(map(_call, calls))}
        )
        messages += (
            {"role": "tool", "tool_call_id": call.id, "content": result(output)}
            for call, output in zip(calls, done.outputs, strict=True)
        )
    return messages


def _call(call: Call) -> dict[str, object]:
    called = {"name": call.name, "arguments": json.dumps(call.fields)}
    return {"id": call.id, "type": "function", "function": called}


def _text(content: Any) -> str:
    """Mistral's content may be a list of parts, among which is the model's reasoning."""
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part["text"] for part in content if part.get("type") == "text")

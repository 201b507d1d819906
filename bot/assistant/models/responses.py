"""OpenAI's Responses API, which its reasoning models need in order to call tools."""

import json
from typing import Any

from bot.assistant.models.chat import Call, Failure, ModelReply, NoAnswerError, Prompt
from bot.assistant.models.openai import OpenAIModel, count, function, result
from bot.assistant.models.replies import arguments
from searchlib.remote.openai import refusal

_STATUSES = {"server_error": 500, "rate_limit_exceeded": 429}  # of a response that failed


class ResponsesModel(OpenAIModel):
    path = "/responses"

    def request(self, prompt: Prompt) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.name,
            "instructions": prompt.system,
            "input": _input(prompt),
            "store": False,
        }
        if prompt.offered:
            # Left strict, the API would have the model fill in every optional argument.
            body["tools"] = [
                {"type": "function", "strict": False, **function(tool)} for tool in prompt.offered
            ]
        return body

    def reply(self, response: Any) -> ModelReply:
        if error := response.get("error"):
            raise refusal(_STATUSES.get(error.get("code"), 400), error)
        usage = response.get("usage") or {}
        tokens = count(usage, "total_tokens")
        items = response["output"]
        parts = [
            part
            for item in items
            if item["type"] == "message" and item.get("phase") != "commentary"
            for part in item["content"]
        ]
        unfinished = (response.get("incomplete_details") or {}).get("reason")
        if unfinished == "content_filter" or any(part["type"] == "refusal" for part in parts):
            raise NoAnswerError(Failure.BLOCKED, "the reply was blocked", tokens=tokens)
        text = "".join(part["text"] for part in parts if part["type"] == "output_text")
        calls = tuple(
            Call(item["call_id"], item["name"], arguments(item.get("arguments")))
            for item in items
            if item["type"] == "function_call"
        )
        prompt_tokens = count(usage, "input_tokens")
        return ModelReply(text, calls, bool(unfinished), tokens, prompt_tokens, _resendable(items))


def _resendable(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Nothing is stored, so reasoning can go back only in its encrypted form.

    Without that it is left out, and so are the ids that would tie the other items to it.
    """
    if all(item.get("encrypted_content") for item in items if item["type"] == "reasoning"):
        return items
    return [
        {key: value for key, value in item.items() if key != "id"}
        for item in items
        if item["type"] != "reasoning"
    ]


def _input(prompt: Prompt) -> list[object]:
    items: list[object] = [{"role": "user", "content": prompt.text}]
    for done in prompt.rounds:
        calls, verbatim = done.reply.calls, done.reply.verbatim
        items += verbatim if isinstance(verbatim, list) else map(_call, calls)
        items += (
            {"type": "function_call_output", "call_id": call.id, "output": result(output)}
            for call, output in zip(calls, done.outputs, strict=True)
        )
    return items


def _call(call: Call) -> dict[str, object]:
    called = {"name": call.name, "arguments": json.dumps(call.fields)}
    return {"type": "function_call", "call_id": call.id, **called}

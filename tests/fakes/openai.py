"""An OpenAI-compatible chat completions endpoint, as strict as OpenAI's own."""

import itertools
import json
import re

from aiohttp import web

from tests.fakes.chat import KEY, Blocked, Calls, Cut, Empty, Request, ScriptedModel, require

FIELDS = {"model", "messages", "tools", "tool_choice"}  # those that every server knows


class FakeOpenAI(ScriptedModel):
    route = "/v1/chat/completions"
    routes = (("/v1/models", "describe"),)
    prompt_count = "usage", "prompt_tokens"

    def __init__(self):
        super().__init__()
        self._numbers = itertools.count()

    @property
    def settings(self):
        return {
            "chat_provider": "openai",
            "chat_model": "local-model",
            "openai_api_key": KEY,
            "openai_base_url": f"{self.url}/v1",
        }

    def describe(self, _http):
        names = ("local-model", "big", "small")
        return {"data": [{"id": name, "max_model_len": self.context} for name in names]}

    def authorised(self, http):
        return http.headers.get("Authorization") == f"Bearer {KEY}"

    def parse(self, http, body):
        require(set(body) <= FIELDS, f"unknown fields: {set(body) - FIELDS}")
        require(body.get("tools") != [], "an empty list of tools")
        require("tools" in body or "tool_choice" not in body, "tool_choice with no tools")
        tools = [tool["function"] for tool in body.get("tools", [])]
        for tool in tools:
            require(re.fullmatch(r"[\w-]{1,64}", tool["name"]), "a bad tool name")
            require(tool["parameters"]["type"] == "object", "a root that is no object")

        system, user, *rest = body["messages"]
        require((system["role"], user["role"]) == ("system", "user"), "turns out of order")
        results, awaited = [], []
        for message in rest:
            if message["role"] == "assistant":
                require(not awaited, "a call with no result")
                for call in message["tool_calls"]:
                    signed = call.get("extra_content") == _signature(call["id"])
                    require(signed or not call["id"].startswith("call-"), "a lost signature")
                    require(call["type"] == "function", "a call with no type")
                    require(
                        isinstance(json.loads(call["function"]["arguments"]), dict), "no object"
                    )
                awaited = [call["id"] for call in message["tool_calls"]]
            else:
                require(message["role"] == "tool", "turns out of order")
                require(message["tool_call_id"] in awaited, "a result with no call")
                awaited.remove(message["tool_call_id"])
                results.append(message["content"])
        require(not awaited, "a call with no result")
        return Request(
            body["model"],
            system["content"],
            user["content"],
            [tool["name"] for tool in tools],
            results,
            last=not tools,
            raw=body,
        )

    def reply(self, step, request):
        message, reason = {"role": "assistant", "content": None}, "stop"
        match step:
            case Blocked():
                reason = "content_filter"
            case Calls():
                message["tool_calls"] = [self._call(*call) for call in step.calls]
                reason = "tool_calls"
            case Cut(text):
                message["content"], reason = text, "length"
            case Empty():
                pass
            case str(text):
                message["content"] = f"<think>A thought, not for members.</think>{text}"
        return {
            "id": "completion",
            "object": "chat.completion",
            "created": 0,
            "model": request.model,
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": self.tokens},
        }

    def _call(self, name, arguments):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call_id = f"call-{next(self._numbers)}"
        return {
            "id": call_id,
            "type": "function",
            "function": {"name": name, "arguments": text},
            "extra_content": _signature(call_id),
        }

    def error(self, step):
        code = "insufficient_quota" if step.daily else None
        headers = {} if step.retry_after is None else {"Retry-After": str(step.retry_after)}
        error = {"message": step.message, "type": "error", "code": code}
        return web.json_response({"error": error}, status=step.status, headers=headers)


def _signature(call_id):
    return {"signature": f"signed-{call_id}"}

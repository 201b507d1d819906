"""OpenAI's Responses API with a reasoning model, for a client that has nothing stored."""

import json

from tests.fakes.chat import Blocked, Calls, Cut, Empty, Request, require
from tests.fakes.openai import FakeOpenAI

FIELDS = {"model", "instructions", "input", "tools", "store"}


class FakeResponses(FakeOpenAI):
    route = "/v1/responses"
    prompt_count = "usage", "input_tokens"

    @property
    def settings(self):
        return super().settings | {"openai_dialect": "responses"}

    def parse(self, http, body):
        require(set(body) <= FIELDS, f"unknown fields: {set(body) - FIELDS}")
        require(body.get("store") is False, "store must be false")
        tools = body.get("tools", [])
        for tool in tools:
            require(tool["type"] == "function" and tool["strict"] is False, "a strict tool")
            require(tool["parameters"]["type"] == "object", "a root that is no object")

        user, *rest = body["input"]
        require(user["role"] == "user", "turns out of order")
        results, awaited, reasoning = [], [], None
        for item in rest:
            match item["type"]:
                case "reasoning":
                    require(not awaited, "a call with no result")
                    reasoning = item["id"]
                    require(item["encrypted_content"] == f"sealed-{reasoning}", "nothing is stored")
                case "function_call":
                    whose = item.get("id", "").partition("/")[0]
                    require(not whose or whose == reasoning, "a call without its reasoning")
                    awaited.append(item["call_id"])
                case "function_call_output":
                    require(item["call_id"] in awaited, "a result with no call")
                    awaited.remove(item["call_id"])
                    results.append(item["output"])
        require(not awaited, "a call with no result")
        names = [tool["name"] for tool in tools]
        return Request(
            body["model"], body["instructions"], user["content"], names, results, not tools, body
        )

    def reply(self, step, request):
        thought = f"rs-{next(self._numbers)}"
        output = [
            {
                "type": "reasoning",
                "id": thought,
                "summary": [{"type": "summary_text", "text": "A thought, not for members."}],
                "encrypted_content": f"sealed-{thought}",
            },
            _message("A remark, not for members.", "commentary"),
        ]
        unfinished = None
        match step:
            case Blocked(prompt=True):
                unfinished = "content_filter"
            case Blocked():
                output.append(_message("") | {"content": [{"type": "refusal", "refusal": "No."}]})
            case Calls():
                output += [self._item(thought, *call) for call in step.calls]
            case Cut(text):
                output.append(_message(text))
                unfinished = "max_output_tokens"
            case Empty():
                pass
            case str(text):
                output.append(_message(text))
        return {
            "object": "response",
            "status": "incomplete" if unfinished else "completed",
            "error": None,
            "incomplete_details": unfinished and {"reason": unfinished},
            "output": output,
            "usage": {"input_tokens": 0, "output_tokens": 0, "total_tokens": self.tokens},
        }

    def _item(self, thought, name, arguments):
        number = next(self._numbers)
        return {
            "type": "function_call",
            "id": f"{thought}/{number}",
            "call_id": f"call-{number}",
            "name": name,
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }


def _message(text, phase="final_answer"):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "role": "assistant", "phase": phase, "content": content}

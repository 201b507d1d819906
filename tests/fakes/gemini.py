"""Gemini's generateContent, as strict as its documentation says."""

import base64
import itertools
import re

from aiohttp import web

from tests.fakes.chat import KEY, Blocked, Calls, Cut, Empty, Request, ScriptedModel, require

SCHEMA_KEYS = {
    *("type", "format", "title", "description", "enum", "items", "prefixItems", "minItems"),
    *("maxItems", "minimum", "maximum", "anyOf", "oneOf", "properties", "additionalProperties"),
    *("required", "$id", "$defs", "$ref", "$anchor", "propertyOrdering"),
}
STATUSES = {400: "INVALID_ARGUMENT", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
UNSIGNED = b"skip_thought_signature_validator"
RPC = "type.googleapis.com/google.rpc."


class FakeGemini(ScriptedModel):
    route = "/v1/models/{model}:generateContent"
    routes = (("/v1/models/{model}", "describe"),)
    prompt_count = "usageMetadata", "promptTokenCount"

    def __init__(self):
        super().__init__()
        self._numbers = itertools.count()
        self._signed = {}  # a signature -> the model that made it and the calls' ids

    @property
    def settings(self):
        return {"gemini_api_key": KEY, "gemini_base_url": self.url, "chat_fallback_model": "none"}

    def describe(self, http):
        return {"name": f"models/{http.match_info['model']}", "inputTokenLimit": self.context}

    def authorised(self, http):
        return http.headers.get("x-goog-api-key") == KEY

    def parse(self, http, body):
        model = http.match_info["model"]
        require(body.get("store") is False, "store must be false")
        config = body.get("generationConfig", {})
        require(not {"temperature", "topP", "topK"} & set(config), "a sampling field")
        require(not re.search("budget|minimal", str(config), re.IGNORECASE), "unsupported thinking")

        tools = [each for tool in body.get("tools", []) for each in tool["functionDeclarations"]]
        for tool in tools:
            require(re.fullmatch(r"[A-Za-z_][\w.:-]{0,127}", tool["name"]), "a bad tool name")
            require(tool["parameters_json_schema"]["type"] == "object", "a root that is no object")
            _check_schema(tool["parameters_json_schema"])

        contents = body["contents"]
        roles = [content["role"] for content in contents]
        require(roles == ["user", *["model", "user"] * (len(roles) // 2)], "turns out of order")
        results = []
        for calling, responding in zip(contents[1::2], contents[2::2], strict=True):
            results += self._results(model, calling["parts"], responding["parts"])

        require("toolConfig" not in body, "a calling mode, where the default will do")
        return Request(
            model,
            body["systemInstruction"]["parts"][0]["text"],
            contents[0]["parts"][0]["text"],
            [tool["name"] for tool in tools],
            results,
            last=not tools,
            raw=body,
        )

    def _results(self, model, parts, response_parts):
        calls = [part for part in parts if "functionCall" in part]
        signature = base64.urlsafe_b64decode(calls[0].get("thoughtSignature", ""))
        ids = [part["functionCall"]["id"] for part in calls]
        foreign = signature == UNSIGNED and not ids[0].startswith("call-")
        require(foreign or self._signed.get(signature) == (model, ids), "a changed signature")
        responses = [part["functionResponse"] for part in response_parts]
        require([each["id"] for each in responses] == ids, "responses do not match the calls")
        require(all(each["name"] for each in responses), "a response with no name")
        outputs = [each["response"] for each in responses]
        return [out["output"] if "output" in out else f"Error: {out['error']}" for out in outputs]

    def reply(self, step, request):
        usage = {"usageMetadata": {"totalTokenCount": self.tokens}}
        parts, reason = [], "STOP"
        match step:
            case Blocked(prompt=True):
                return {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
            case Blocked():
                return {"candidates": [{"finishReason": "SAFETY"}], **usage}
            case Calls():
                parts = self._calls(step, request.model)
            case Cut(text):
                parts, reason = [{"text": text}], "MAX_TOKENS"
            case Empty():
                pass
            case str(text):
                parts = [{"text": "A thought, not for members.", "thought": True}, {"text": text}]
        content = {"role": "model", "parts": parts}
        return {"candidates": [{"content": content, "finishReason": reason}], **usage}

    def _calls(self, step, model):
        calls = [
            {"id": f"call-{next(self._numbers)}", "name": name}
            | ({"args": arguments} if arguments and isinstance(arguments, dict) else {})
            for name, arguments in step.calls
        ]
        signature = b"\xfb\xff\xfe" + calls[0]["id"].encode()
        self._signed[signature] = (model, [call["id"] for call in calls])
        parts = [{"functionCall": call} for call in calls]
        parts[0]["thoughtSignature"] = base64.b64encode(signature).decode()
        return parts

    def error(self, step):
        details = []
        if step.daily:
            quota = "GenerateRequestsPerDayPerProjectPerModel"
            details.append({"@type": f"{RPC}QuotaFailure", "violations": [{"quotaId": quota}]})
        if step.retry_after is not None:
            details.append({"@type": f"{RPC}RetryInfo", "retryDelay": f"{step.retry_after}s"})
        error = {
            "code": step.status,
            "status": STATUSES.get(step.status, "UNKNOWN"),
            "message": step.message,
            "details": details,
        }
        return web.json_response({"error": error}, status=step.status)


def _check_schema(schema):
    require(set(schema) <= SCHEMA_KEYS, f"unsupported schema keys: {set(schema) - SCHEMA_KEYS}")
    require("type" in schema, "a schema with no type")
    require(schema["type"] != "array" or "items" in schema, "an array with no items")
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        _check_schema(inner)

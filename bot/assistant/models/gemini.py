"""Gemini, through google-genai."""

from collections.abc import Sequence
from typing import Any, cast

from google.genai import types

from bot.assistant.models.chat import Call, Failure, ModelReply, NoAnswerError, Prompt, unusable
from searchlib.remote.gemini import connect, disconnect, provider_errors
from searchlib.remote.retries import ProviderError

_OUTPUT_TOKENS = 32_768  # thinking counts too, and some models accept no lower cap
_UNSIGNED = b"skip_thought_signature_validator"  # what Google asks for on a call it did not make

_CUT = {"MAX_TOKENS", "CONTINUATION"}
_GARBLED = {
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "UNEXPECTED_TOOL_CALL",
    "TOO_MANY_TOOL_CALLS",
    "OTHER",
}
_BLOCKED = {
    "SAFETY",
    "RECITATION",
    "LANGUAGE",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "MODEL_ARMOR",
}


class GeminiModel:
    hosted = True

    def __init__(self, name: str, api_key: str, base_url: str | None, api_version: str) -> None:
        self.name = name
        self._client = connect(api_key, base_url, api_version)

    async def context_tokens(self) -> int | None:
        try:
            with provider_errors():
                return (await self._client.aio.models.get(model=self.name)).input_token_limit
        except ProviderError:
            return None

    async def complete(self, prompt: Prompt) -> ModelReply:
        with provider_errors():
            response = await self._client.aio.models.generate_content(
                model=self.name, contents=cast(Any, _contents(prompt)), config=_config(prompt)
            )
        return _reply(response)

    async def close(self) -> None:
        await disconnect(self._client)


def _contents(prompt: Prompt) -> list[types.Content]:
    contents = [types.Content(role="user", parts=[types.Part(text=prompt.text)])]
    for done in prompt.rounds:
        responses = [
            types.Part.from_function_response(
                name=call.name, id=call.id, response={"error" if out.error else "output": out.text}
            )
            for call, out in zip(done.reply.calls, done.outputs, strict=True)
        ]
        contents.append(cast(types.Content, done.reply.verbatim or _calling(done.reply.calls)))
        contents.append(types.Content(role="user", parts=responses))
    return contents


def _calling(calls: Sequence[Call]) -> types.Content:
    parts = [
        types.Part(
            function_call=types.FunctionCall(id=call.id, name=call.name, args=call.fields),
            thought_signature=_UNSIGNED,
        )
        for call in calls
    ]
    return types.Content(role="model", parts=parts)


def _config(prompt: Prompt) -> types.GenerateContentConfig:
    config = types.GenerateContentConfig(
        system_instruction=prompt.system,
        store=False,
        max_output_tokens=_OUTPUT_TOKENS,
        thinking_config=types.ThinkingConfig(thinking_level=types.ThinkingLevel.LOW),
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        automatic_continuation=False,
    )
    if prompt.offered:
        declarations = [
            types.FunctionDeclaration(
                name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
            )
            for tool in prompt.offered
        ]
        config.tools = [types.Tool(function_declarations=declarations)]
    return config


def _reply(response: types.GenerateContentResponse) -> ModelReply:
    usage = response.usage_metadata or types.GenerateContentResponseUsageMetadata()
    tokens = usage.total_token_count
    if response.prompt_feedback and response.prompt_feedback.block_reason:
        raise NoAnswerError(Failure.BLOCKED, "the prompt was blocked", tokens=tokens)
    if not response.candidates:
        raise unusable("no candidate", tokens)

    candidate = response.candidates[0]
    reason = candidate.finish_reason.value if candidate.finish_reason else "STOP"
    if reason in _BLOCKED or reason.startswith("IMAGE_"):
        raise NoAnswerError(Failure.BLOCKED, reason, tokens=tokens)
    if reason in _GARBLED:
        raise unusable(reason, tokens)
    if reason != "STOP" and reason not in _CUT:
        raise NoAnswerError(Failure.REFUSED, reason, tokens=tokens)

    parts = (candidate.content and candidate.content.parts) or []
    text = "".join(part.text for part in parts if part.text and not part.thought)
    calls = tuple(
        Call(call.id, call.name or "unnamed", call.args or {})
        for part in parts
        if (call := part.function_call)
    )
    return ModelReply(
        text, calls, reason in _CUT, tokens, usage.prompt_token_count, candidate.content
    )

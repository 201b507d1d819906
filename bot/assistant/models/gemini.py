"""Gemini, through google-genai."""

from typing import Any, cast

import aiohttp
import httpx2
from google import genai
from google.genai import errors, types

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

_OUTPUT_TOKENS = 32_768  # thinking counts too, and some models accept no lower cap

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
    def __init__(self, name: str, api_key: str, base_url: str | None, api_version: str) -> None:
        self.name = name
        self._client = genai.Client(
            api_key=api_key,
            vertexai=False,
            http_options=types.HttpOptions(
                base_url=base_url,
                api_version=api_version,
                # Left unset, the SDK resends on a dropped connection after sleeping up to 10 s.
                retry_options=types.HttpRetryOptions(attempts=1),
            ),
        )

    async def complete(self, prompt: Prompt) -> Reply:
        try:
            response = await self._client.aio.models.generate_content(
                model=self.name, contents=cast(Any, _contents(prompt)), config=_config(prompt)
            )
        except errors.APIError as error:
            raise _api_failure(error) from None
        except (aiohttp.ClientError, httpx2.HTTPError, OSError, ValueError) as error:
            # The SDK wraps none of these. A ValueError is a body that is not Gemini's JSON.
            raise unreachable(error) from None
        return _reply(response)

    async def close(self) -> None:
        await self._client.aio.aclose()
        self._client.close()


def _contents(prompt: Prompt) -> list[types.Content]:
    contents = [types.Content(role="user", parts=[types.Part(text=prompt.text)])]
    for done in prompt.rounds:
        responses = [
            types.Part.from_function_response(
                name=call.name, id=call.id, response={"error" if out.error else "output": out.text}
            )
            for call, out in zip(done.reply.calls, done.outputs, strict=True)
        ]
        contents.append(cast(types.Content, done.reply.verbatim))
        contents.append(types.Content(role="user", parts=responses))
    return contents


def _config(prompt: Prompt) -> types.GenerateContentConfig:
    config = types.GenerateContentConfig(
        system_instruction=prompt.system,
        store=False,
        max_output_tokens=_OUTPUT_TOKENS,
        thinking_config=types.ThinkingConfig(thinking_level=types.ThinkingLevel.LOW),
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        automatic_continuation=False,
    )
    if prompt.tools:
        declarations = [
            types.FunctionDeclaration(
                name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
            )
            for tool in prompt.tools
        ]
        mode = types.FunctionCallingConfigMode("AUTO" if prompt.may_call else "NONE")
        config.tools = [types.Tool(function_declarations=declarations)]
        config.tool_config = types.ToolConfig(
            function_calling_config=types.FunctionCallingConfig(mode=mode)
        )
    return config


def _reply(response: types.GenerateContentResponse) -> Reply:
    tokens = response.usage_metadata.total_token_count if response.usage_metadata else None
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
    return Reply(text, calls, reason in _CUT, tokens, candidate.content)


def _api_failure(error: errors.APIError) -> NoAnswerError:
    wait, daily = None, False
    match error.details:
        case {"error": {"details": list(entries)}}:
            for entry in entries:
                match entry:
                    case {"violations": list(violations)}:
                        daily = daily or "PerDay" in str(violations)
                    case {"retryDelay": str(delay)}:
                        wait = seconds(delay.removesuffix("s"))
    return http_failure(error.code, wait=wait, exhausted=daily)

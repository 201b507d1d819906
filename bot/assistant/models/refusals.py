"""From a provider's error to what went wrong, and what would put it right.

A status says little: a bad key, a full context and a model without tools can each be a 400. So
the provider's explanation is read too, though none of it is repeated.
"""

import re

from bot.assistant.models.chat import Failure, NoAnswerError, TooLongError, ToolsRefusedError
from searchlib.remote.retries import ProviderError

_READ_CHARS = 1000
_BLOCKED_CODES = {"content_filter", "invalid_prompt", "bio_policy", "content_policy_violation"}
_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|(?:prompt|input)(?: is |[ _])too[ _]long"
    r"|input token count|maximum model length"
)
_CONTEXT = re.compile(
    r"(?:context length is|context size \(|tokens allowed \(?|model length of) ?([0-9]{4,8})"
    r"|([0-9]{4,8}) maximum"
)
_TOOLS = re.compile(r"\btools?\b|tool[_ -](?:choice|call|use)|function[_ ]calling")
_UNSUPPORTED = re.compile(r"support|requires|enable|unknown|unrecognized|not (?:allowed|permitted)")
_BAD_KEY = re.compile(r"api[ _]key")
_BAD_MODEL = re.compile(
    r"invalid[ _]model|not a valid model|model_not_found|model.{0,120}(?:not found|not exist)"
)


def failed(error: ProviderError, *, with_tools: bool) -> NoAnswerError:
    said = error.said
    words = f"{error.code} {said[:_READ_CHARS]}".lower()
    if error.code in _BLOCKED_CODES:
        return NoAnswerError(Failure.BLOCKED, "the prompt was blocked", said=said)
    if error.status not in (None, 429):
        if error.status == 413 or _TOO_LONG.search(words):
            named = _CONTEXT.search(words)
            return TooLongError(int(named[1] or named[2]) if named else None, said=said)
        if with_tools and _TOOLS.search(words) and _UNSUPPORTED.search(words):
            return ToolsRefusedError(said)
    if error.unavailable:
        failure = Failure.UNAVAILABLE
    else:
        failure = Failure.QUOTA if error.status in (402, 429) else Failure.REFUSED
    detail = f"{error}: {_remedy(error, words)}"
    return NoAnswerError(failure, detail, attempts=error.attempts, wait=error.wait, said=said)


def _remedy(error: ProviderError, words: str) -> str:
    if error.status is None:
        return "check the provider's BASE_URL setting, and that its server is running"
    if error.unavailable:
        return "the fault is in the provider's server, so try later or read its log"
    if error.status in (402, 429):
        return "wait, or check the account's limits and billing"
    if error.status == 401 or _BAD_KEY.search(words):
        return "check the provider's API_KEY setting"
    if _BAD_MODEL.search(words):
        return "check the model's name, and that the server has that model"
    if error.status == 403 or error.code == "FAILED_PRECONDITION":
        return "check the key's permissions, and the account's region and billing"
    if error.status in (404, 405):
        return "check the model's name and the provider's BASE_URL setting"
    return "`backscroll doctor` shows the provider's explanation"

"""A client for any OpenAI-compatible endpoint, whose every failure is a ProviderError."""

from collections.abc import Iterator
from contextlib import contextmanager

import openai

from searchlib.remote.retries import ProviderError, seconds


def connect(api_key: str | None, base_url: str | None) -> openai.AsyncOpenAI:
    # The SDK insists on a key, and local servers ignore it.
    return openai.AsyncOpenAI(api_key=api_key or "unused", base_url=base_url, max_retries=0)


@contextmanager
def provider_errors() -> Iterator[None]:
    """Wrap the reading of a reply as well as its request."""
    try:
        yield
    except openai.APIStatusError as error:
        wait = seconds(error.response.headers.get("retry-after", ""))
        raise refusal(error.status_code, error.body, wait) from None
    except (openai.APIError, ValueError, AttributeError, TypeError, LookupError) as error:
        # The SDK validates no reply, so one of another shape fails only as it is read.
        raise ProviderError(type(error).__name__, said=str(error.__cause__ or error)) from None


def refusal(status: int, error: object, wait: float | None = None) -> ProviderError:
    """Read the body of an error, which each server words in its own way."""
    fields = error if isinstance(error, dict) else {"message": error}
    said = str(fields.get("message") or fields.get("detail") or "")
    match fields:
        case {"metadata": {"raw": raw}}:  # OpenRouter passes on what its own provider said
            said = f"{said}: {raw}"
    code = fields.get("code")
    if not isinstance(code, str):  # It is often the status again.
        code = str(fields.get("type") or "")
    return ProviderError(
        f"HTTP {status}",
        status,
        wait=wait,
        exhausted=code == "insufficient_quota",
        code=code,
        said=said,
    )

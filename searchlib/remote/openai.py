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
        raise ProviderError(
            f"HTTP {error.status_code}",
            error.status_code,
            wait=seconds(error.response.headers.get("retry-after", "")),
            exhausted=error.code == "insufficient_quota",
            code=error.code,
        ) from None
    except (openai.APIError, ValueError, AttributeError, TypeError) as error:
        # The SDK validates no reply, so one of another shape fails only as it is read.
        raise ProviderError(type(error).__name__) from None

"""A google-genai client whose every failure is a ProviderError."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import httpx2
from google import genai
from google.genai import errors, types

from searchlib.remote.retries import ProviderError, seconds

_MALFORMED = (ValueError, TypeError, AttributeError)  # from a body that is not Gemini's JSON


def connect(api_key: str, base_url: str | None, api_version: str) -> genai.Client:
    options = types.HttpOptions(
        base_url=base_url,
        api_version=api_version,
        # Left unset, the SDK resends on a dropped connection after sleeping up to 10 s.
        retry_options=types.HttpRetryOptions(attempts=1),
    )
    return genai.Client(api_key=api_key, vertexai=False, http_options=options)


async def disconnect(client: genai.Client) -> None:
    await client.aio.aclose()
    client.close()


@contextmanager
def provider_errors() -> Iterator[None]:
    try:
        yield
    except errors.APIError as error:
        raise _judge(error) from None
    except (aiohttp.ClientError, httpx2.HTTPError, OSError, *_MALFORMED) as error:
        # The SDK wraps none of these.
        raise ProviderError(type(error).__name__, said=str(error)) from None


def _judge(error: errors.APIError) -> ProviderError:
    wait, daily = None, False
    match error.details:
        case {"error": {"details": list(entries)}}:
            for entry in entries:
                match entry:
                    case {"violations": list(violations)}:
                        daily = daily or "PerDay" in str(violations)
                    case {"retryDelay": str(delay)}:
                        wait = seconds(delay.removesuffix("s"))
    said = str(error.message or "")
    return ProviderError(
        f"HTTP {error.code}", error.code, wait=wait, exhausted=daily, code=error.status, said=said
    )

"""The one retry policy for requests to a provider. The SDKs' own retries are switched off."""

import re
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_before_delay

TRANSIENT_ATTEMPTS = 3
PATIENCE_SECONDS = 120  # no retry starts later than this after the first try
BACKOFF_SECONDS = 1.0

T = TypeVar("T")


class RetriableError(Exception):
    def __init__(self, reason: str, attempts: int = 1, wait: float | None = None) -> None:
        super().__init__(reason)
        self.attempts = attempts  # how many tries in all this kind of failure deserves
        self.wait = wait  # seconds; None backs off


class ProviderError(RetriableError):
    """A failed request. The reason is never in the provider's words, which may quote the input."""

    def __init__(
        self,
        reason: str,
        status: int | None = None,
        *,
        wait: float | None = None,
        exhausted: bool = False,
        code: str | None = None,
        said: str = "",
    ) -> None:
        """`status` is None where no reply came. `exhausted` marks a quota that lasts for hours.

        `said` is the provider's own explanation: never log it, nor show it to a member.
        """
        self.said = said
        self.status = status
        self.code = code
        self.unavailable = status is None or status == 408 or status >= 500
        transient = self.unavailable or (status == 429 and not exhausted)
        super().__init__(reason, TRANSIENT_ATTEMPTS if transient else 1, wait)


async def with_retries(request: Callable[[], Awaitable[T]]) -> T:
    too_late = stop_before_delay(PATIENCE_SECONDS)
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(RetriableError),
        stop=lambda state: state.attempt_number >= _error(state).attempts or too_late(state),
        wait=_wait,
        reraise=True,
    )

    async def attempt() -> T:
        return await request()

    return await retrying(attempt)


def seconds(text: str) -> float | None:
    """Read the wait that a provider names."""
    return float(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else None


def _error(state: RetryCallState) -> RetriableError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, RetriableError)
    return error


def _wait(state: RetryCallState) -> float:
    wait = _error(state).wait
    return BACKOFF_SECONDS * state.attempt_number**2 if wait is None else wait

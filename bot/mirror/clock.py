"""When something was seen in Discord, which decides between two versions of it."""

from datetime import datetime, timedelta

from searchlib import Clock

_TICK = timedelta(microseconds=1)
_LISTING_LAG = timedelta(seconds=30)


class MonotonicClock:
    """A clock that only goes forward, and knows when the gateway session began."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last = self.session_began = clock()

    def now(self) -> datetime:
        """Return a time later than every earlier one, even if the clock stood or stepped back."""
        self._last = max(self._clock(), self._last + _TICK)
        return self._last

    def begin_session(self) -> None:
        self.session_began = self.now()

    def follow(self, seen_at: datetime) -> None:
        """Go on from an earlier process's last reading, in case the clock has stepped back."""
        self._last = max(self._last, seen_at)
        self.begin_session()

    def settled(self, asked_at: datetime) -> datetime:
        """Return the time before which a message, once seen, is sure to be in Discord's history.

        A message can reach the gateway before the history, and must not be taken for deleted.
        """
        return min(asked_at, max(self.session_began, asked_at - _LISTING_LAG))

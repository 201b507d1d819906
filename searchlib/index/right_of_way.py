"""Let searches go before bulk indexing.

Indexing is Python and holds the interpreter's lock. A search gives that lock up hundreds of times,
and would wait some milliseconds to get it back each time.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_WAIT_SECONDS = 0.04  # so that indexing goes on under a stream of searches


class RightOfWay:
    def __init__(self) -> None:
        self._searches = 0
        self._clear = threading.Event()
        self._clear.set()

    @contextmanager
    def taken(self) -> Iterator[None]:
        """For the length of a search. Called on the event loop alone."""
        self._searches += 1
        self._clear.clear()
        try:
            yield
        finally:
            self._searches -= 1
            if not self._searches:
                self._clear.set()

    def give(self) -> None:
        self._clear.wait(_LONGEST_WAIT_SECONDS)

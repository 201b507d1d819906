"""Gateway events, handled in step with discord.py's cache."""

from collections.abc import Callable, Mapping
from typing import Any

import discord

Payload = Mapping[str, Any]


def after_events(client: discord.Client, handle: Callable[[Payload], None], *events: str) -> None:
    """Call `handle` as soon as discord.py has applied one of these events to its cache.

    Listeners would not do: they run later, and get nothing about a thread that is not cached.
    """
    parsers = client._connection.parsers
    for event in events:

        def parse(payload: Payload, first: Callable[[Payload], None] = parsers[event]) -> None:
            first(payload)
            handle(payload)

        parsers[event] = parse

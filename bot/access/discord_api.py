"""Discord's API below discord.py's objects: raw events, and the ways in which a request fails."""

from collections.abc import Callable, Mapping
from typing import Any

import aiohttp
import discord

Payload = Mapping[str, Any]

REQUEST_FAILURES = (discord.HTTPException, aiohttp.ClientError, OSError)
# Discord's error codes.
UNKNOWN_CHANNEL = 10003
UNKNOWN_MEMBER = 10007
UNKNOWN_MESSAGE = 10008


def is_bot(client: discord.Client, user_id: int | str) -> bool:
    """Whether the id is that of this bot itself."""
    return client.user is not None and int(user_id) == client.user.id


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

"""Try the help desk on a forum's history. Nothing is posted, and no chat model is called."""

from dataclasses import dataclass

from bot.access.gate import Gate
from bot.helpdesk.offers import Offer, offer_from
from searchlib import Result, Scope


@dataclass(frozen=True, slots=True)
class Trial:
    post: Result  # its first message
    offer: Offer | None  # None where the bot would have said nothing


async def replay(gate: Gate, scope: Scope, forum_id: int, latest: int) -> list[Trial]:
    """What each of the latest posts would have been offered when it was new, oldest first."""
    return [
        Trial(each.post, await offer_from(gate, scope, forum_id, each))
        for each in await gate.repeats(scope, forum_id, latest=latest)
    ]

"""A category as a source: it stands for the channels that are in it at the time."""

from collections.abc import Set

import discord


def with_categories(guild: discord.Guild, ids: Set[int]) -> frozenset[int]:
    """Add the channels of any category among the ids. A scope has yet to narrow them."""
    return frozenset(ids).union(each.id for each in guild.channels if each.category_id in ids)

"""Finding the exports that an exclusion might cover, though nothing shows that it does.

The store enforces exclusions down from a category, so it needs to know where a channel is.
A thread's export names its channel but no category, and a forum has no export of its own.
"""

from collections.abc import Collection, Sequence

import searchlib
from bot.mirror.exports.convert import is_placed
from bot.mirror.exports.reader import Export
from searchlib.records import Channel, ChannelKind
from searchlib.store import inventory


async def find_doubtful(
    library: "searchlib.Library", exports: Sequence[Export], not_excluded: Collection[int]
) -> dict[Channel, list[Export]]:
    """The exports to leave out, by the channel whose place is unknown.

    `not_excluded` holds channels that the operator says lie under no exclusion.
    """
    exclusions = await library.rules.exclusions()
    if not exclusions:
        return {}
    stored = await inventory.channels(library.database)
    offered = [channel for export in exports for channel in export.channels]
    # What the store would hold afterwards: of two versions, the one seen later.
    channels = {each.id: each for each in sorted(stored + offered, key=lambda each: each.seen_at)}

    doubtful: dict[Channel, list[Export]] = {}
    for export in exports:
        own = channels[export.channels[0].id]
        top = own
        if own.kind.is_thread and own.parent_id:
            unnamed = Channel(own.parent_id, own.server_id, "")
            top = channels.get(own.parent_id, unnamed)
        if is_placed(top) or top.id in not_excluded or own.id in exclusions or top.id in exclusions:
            continue
        if any(_might_hold(channels.get(excluded), top) for excluded in exclusions):
            doubtful.setdefault(top, []).append(export)
    return doubtful


def _might_hold(excluded: Channel | None, channel: Channel) -> bool:
    if excluded is None:  # only its id is known, so it could be anything
        return True
    if excluded.server_id != channel.server_id or excluded.kind.is_thread:
        return False
    return excluded.kind is ChannelKind.CATEGORY or channel.kind.is_thread

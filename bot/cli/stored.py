"""What the commands that read the history may read, and what they do when there is none."""

from dataclasses import replace

from bot.config.settings import Settings
from bot.errors import UserError
from bot.runtime.opening import nothing_stored
from searchlib import Library, Scope


async def operator_scope(library: Library, settings: Settings) -> Scope:
    """Everything but what EXCLUDED_CHANNELS lists, which a command that reads does not erase."""
    scope = await library.reader.everything()
    if not settings.excluded_channels:
        return scope
    listed = await library.rules.under(settings.excluded_channels)
    return replace(scope, channel_ids=scope.channel_ids - listed)


async def stored_scope(library: Library, settings: Settings) -> Scope:
    """The operator's scope, which must hold something."""
    scope = await operator_scope(library, settings)
    if not scope.channel_ids:
        raise UserError(nothing_stored(settings))
    return scope

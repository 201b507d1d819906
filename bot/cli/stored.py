"""What the commands that read the history do when there is none."""

from bot.errors import UserError
from bot.settings import Settings
from searchlib import Library, Scope


def nothing_stored(settings: Settings) -> str:
    return (
        f"Nothing is stored in {settings.data_dir} yet. "
        "Run `backscroll import PATH` or `backscroll run` first."
    )


async def stored_scope(library: Library, settings: Settings) -> Scope:
    """The operator's scope, which must hold something."""
    scope = await library.reader.everything()
    if not scope.channel_ids:
        raise UserError(nothing_stored(settings))
    return scope

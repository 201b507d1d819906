"""What the commands that read the history say when there is none."""

from bot.settings import Settings


def nothing_stored(settings: Settings) -> str:
    return (
        f"Nothing is stored in {settings.data_dir} yet. "
        "Run `backscroll import PATH` or `backscroll run` first."
    )

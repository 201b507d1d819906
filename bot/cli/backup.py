"""`backscroll backup` and `backscroll restore`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from bot.app import open_app
from bot.backup.archive import open_backup, write_backup
from bot.backup.restore import restore_backup
from bot.cli.terminal import progress, say
from bot.environment import load_settings
from bot.errors import UserError
from bot.plurals import count
from bot.settings import Settings


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write. An older backup is replaced.")],
) -> None:
    settings = load_settings()
    # A timer that lacks the bot's settings would otherwise replace a backup with an empty one.
    if not (settings.database_url or (settings.data_dir / "postgres").exists()):
        raise UserError(
            f"{settings.data_dir} holds no database. Run this with the bot's own .env, "
            "BACKSCROLL_DATA_DIR or DATABASE_URL."
        )
    messages = asyncio.run(_backup(settings, file.expanduser()))
    say(f"Saved {count(messages, 'message')} to {file}.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backscroll backup` wrote.")],
    force: Annotated[
        bool,
        typer.Option(
            "--force",
            "--overwrite",
            help="Replace what is stored. Its opt-outs, exclusions and deletions are kept.",
        ),
    ] = False,
) -> None:
    messages = asyncio.run(_restore(load_settings(), file.expanduser(), force))
    say(f"Restored {count(messages, 'message')} from {file}.")


async def _backup(settings: Settings, file: Path) -> int:
    async with open_app(settings, embeddings=False) as library:
        with progress("Saving") as advance:
            return write_backup(library.database.url, file, advance).messages


async def _restore(settings: Settings, file: Path, overwrite: bool) -> int:
    with open_backup(file) as (_, archive):
        size = sum(member.file_size for member in archive.infolist())
    async with open_app(settings) as library:
        with progress("Restoring", size) as advance:
            await restore_backup(
                library.database, library.clock, file, advance, overwrite=overwrite
            )
        messages = (await library.status()).messages
        with progress("Indexing", messages) as advance:
            await library.sync(advance)
    return messages

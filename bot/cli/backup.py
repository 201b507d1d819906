"""`backscroll backup` and `backscroll restore`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.terminal import progress, say, warn
from bot.config.environment import load_settings
from bot.ops.backup import open_backup, restore_backup, write_backup
from bot.plurals import count
from bot.runtime.opening import open_app
from searchlib.store.backup import drop_abandoned_staging


async def backup(
    file: Annotated[Path, typer.Argument(help="The file to write. An older backup is replaced.")],
) -> None:
    # As an exception, so that a draft is removed where the system cannot do without one.
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        async with open_app(load_settings(), embeddings=False) as library:
            await drop_abandoned_staging(library.database)
            with progress("Saving") as advance:
                manifest = write_backup(library.database.url, file.expanduser(), advance, warn)
    finally:
        signal.signal(signal.SIGTERM, usual)
    say(f"Saved {count(manifest.messages, 'message')} to {file}.")


async def restore(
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
    settings, path = load_settings(), file.expanduser()
    with open_backup(path) as (_, archive):
        size = sum(member.file_size for member in archive.infolist())
    async with open_app(settings) as library:
        with progress("Restoring", size) as advance:
            await restore_backup(
                library.database,
                library.clock,
                path,
                advance,
                overwrite=force,
                excluded=settings.excluded_channels,
            )
        messages = (await library.status()).messages
        with progress("Indexing", messages) as advance:
            await library.sync(advance)
    say(f"Restored {count(messages, 'message')} from {file}.")

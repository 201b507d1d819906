"""The `docs` commands, which add folders of documents to what can be searched."""

import os
import time
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.terminal import printable_line, progress, say, warn
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.documents.adding import Changes, Reading, nothing_readable, read_folder, store
from bot.documents.folder import Survey, name_of, survey
from bot.documents.links import check_base_url
from bot.errors import UserError
from bot.options.names import find_channel_exactly
from bot.plurals import count
from bot.runtime.opening import open_app, operator_scope
from searchlib import Channel, ChannelKind, DocumentFolder, Library
from searchlib.store import inventory
from searchlib.store.documents import StoredFolder

_Folder = Annotated[Path, typer.Argument(metavar="FOLDER", readable=False, show_default=False)]


async def add(
    folder: _Folder,
    visible_in: Annotated[
        str,
        typer.Option(
            metavar="CHANNEL",
            help="Whoever can read this channel can draw on them. Its whole name, or its id.",
        ),
    ],
    base_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Where the folder is on the web, for citations to link to. Default: as before.",
        ),
    ] = None,
) -> None:
    """Read a folder's Markdown, text, HTML and PDF files. Repeat it to apply changes."""
    root, settings, started = _absolute(folder), load_settings(), time.perf_counter()
    if not root.is_dir():
        raise UserError(f"{root} is not a folder, so nothing was changed. Check the path.")
    if base_url:
        check_base_url(base_url)
    async with open_app(settings, embeddings=False) as library:
        channel = await _channel(library, settings, visible_in)
        found = survey(root, {each.folder.path for each in await library.documents.folders()})
        with progress("Reading", len(found.files)) as advance:
            reading = read_folder(root, found, advance)
        if not reading.files:
            _name_problems(reading, set())
            raise nothing_readable(root)
        before = await _stored(library, root)
        if base_url is None:
            base_url = before.folder.base_url if before else ""
        wanted = DocumentFolder(name_of(root), channel.id, base_url)
        with progress("Storing", len(reading.files)) as advance:
            changes = await store(library.documents, wanted, reading, advance)

    _name_problems(reading, changes.kept)
    _report(found, reading, changes, time.perf_counter() - started)
    say(printable_line(f"Whoever can read #{channel.name} can draw on them."))
    if before and before.folder.channel_id != channel.id:
        say(printable_line(f"They are no longer visible in #{before.channel}."))
    if (changes.new or changes.changed) and settings.embeddings_enabled:
        say("To be found by meaning too, they need the running bot or `backscroll embed`.")
    if reading.problems:
        raise typer.Exit(1)


async def list_() -> None:
    """Show the folders that have been added."""
    settings = load_settings()
    async with open_app(settings, embeddings=False) as library:
        folders = await library.documents.folders()
    for each in folders:
        added = each.added_at.astimezone(settings.zone)
        held = f"{count(each.files, 'document')} in {count(each.sections, 'section')}"
        say(printable_line(each.folder.path), "bold")
        say(printable_line(f"  {held}, visible in #{each.channel}, added {added:%Y-%m-%d %H:%M}"))
        if each.folder.base_url:
            say(f"  {each.folder.base_url}")
    if not folders:
        say("No documents are stored. Add some with `backscroll docs add`.")


async def remove(folder: _Folder) -> None:
    """Forget a folder's documents, and correct the posts that cite them."""
    root = _absolute(folder)
    async with open_app(load_settings(), embeddings=False) as library:
        stored = await _stored(library, root)
        if not stored:
            raise UserError(f"{root} has not been added. See `backscroll docs list`.")
        await library.documents.remove(stored.folder.path)
    say(f"Removed {count(stored.files, 'document')}. The files themselves were not touched.")


SUBCOMMANDS = [add, list_, remove]


def _absolute(folder: Path) -> Path:
    """Links stay unresolved, since one such as `current` may lead elsewhere next time."""
    return Path(os.path.normpath(folder.absolute()))


async def _stored(library: Library, root: Path) -> StoredFolder | None:
    folders = await library.documents.folders()
    return next((each for each in folders if each.folder.path == name_of(root)), None)


async def _channel(library: Library, settings: Settings, name: str) -> Channel:
    scope = await operator_scope(library, settings)
    channel_id = await find_channel_exactly(library.reader, scope, name)
    [channel] = await inventory.channels(library.database, ids=[channel_id])
    if channel.kind.is_thread or channel.kind is ChannelKind.CATEGORY:
        raise UserError(f"“{name}” is a thread or a category. Give a channel or a forum.")
    return channel


def _name_problems(reading: Reading, kept: set[str]) -> None:
    for name, problem in sorted(reading.problems.items()):
        inside = f"{name}/".removeprefix("./")
        still_used = name in kept or any(each.startswith(inside) for each in kept)
        warn(f"{name} {problem}.{' Its earlier version is still in use.' if still_used else ''}")


def _report(found: Survey, reading: Reading, changes: Changes, seconds: float) -> None:
    sections = sum(map(len, reading.files.values()))
    say(
        f"Read {count(len(reading.files), 'document')} in {count(sections, 'section')} in "
        f"{seconds:.1f} s: {len(changes.new):,} new, {len(changes.changed):,} changed, "
        f"{len(changes.removed):,} removed."
    )
    for name in found.apart:
        say(printable_line(f"Passed over {name}, which was added by itself."))
    if others := found.other_kinds:
        endings = ", ".join(ending or "no ending" for ending, _ in others.most_common(5))
        say(printable_line(f"Passed over {count(others.total(), 'other file')} ({endings})."))

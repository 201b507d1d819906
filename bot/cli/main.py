"""The entry point: which commands there are, and what a failure looks like."""

import atexit
import gc
import io
import os
import pkgutil
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from bot.cli.terminal import say, warn
from bot.errors import UserError, describe
from bot.runtime.logs import configure_logs

# Each command's function and summary. Named, not imported, so that neither one command nor the
# list of them waits for the others' libraries to load. A group names a list of functions.
COMMANDS = {
    "run": ("run:run", "Run the bot."),
    "demo": (
        "demo:demo",
        "Ask questions of a bundled sample server. Needs no account or key, and keeps nothing.",
    ),
    "import": (
        "load:import_exports",
        "Load DiscordChatExporter JSON files. Safe to repeat or interrupt, in any order of files.",
    ),
    "docs": ("docs:SUBCOMMANDS", "Add folders of documents, for answers to draw on."),
    "embed": (
        "load:embed",
        "Embed every message that lacks a vector, newest first. Safe to interrupt and repeat.",
    ),
    "search": ("search:search", "Search everything that is stored."),
    "ask": (
        "ask:ask",
        "Answer a question from everything that is stored, with links to the messages.",
    ),
    "summary": (
        "ask:summary",
        "Summarise a period of what is stored, with links to the messages.",
    ),
    "eval": (
        "evaluate:evaluate",
        "Score search, or the chat model's answers, on labelled questions.",
    ),
    "helpdesk": ("helpdesk:SUBCOMMANDS", "Try the help desk on a forum's history."),
    "mcp": ("mcp:mcp", "Let your own assistant search what is stored, over MCP."),
    "status": ("status:status", "Show how much is stored and how much of it is embedded."),
    "doctor": (
        "status:doctor",
        "Check the settings, the database, Discord and the models, and say what to fix.",
    ),
    "reindex": (
        "load:reindex",
        "Rebuild the search index from Postgres. Searches keep working meanwhile.",
    ),
    "backup": ("backup:backup", "Save the whole database in one file. Safe while the bot runs."),
    "restore": ("backup:restore", "Load a backup. Safe while the bot runs."),
    "node": (
        "run:node",
        "Run a search node, which shares the scanning and the embedding of a large history.",
    ),
}
# These add no message, so in the wrong folder they stop instead of creating an empty store.
# `eval` and `mcp` check for themselves, once they have read their options.
NEED_A_STORE = {"ask", "backup", "docs", "embed", "helpdesk", "reindex", "search", "summary"}


def create_app(*names: str) -> typer.Typer:
    """Build the command line with the named commands, or with all of them."""
    app = _empty_app()
    for name in names or COMMANDS:
        place, summary = COMMANDS[name]
        command = pkgutil.resolve_name(f"bot.cli.{place}")
        if isinstance(command, list):
            group = typer.Typer()
            for each in command:
                group.command(each.__name__.rstrip("_"))(_runner(name, each))
            app.add_typer(group, name=name, help=summary)
        else:
            app.command(name, help=f"{summary}\n\n{command.__doc__ or ''}")(_runner(name, command))
    return app


def _runner(name: str, command: Callable[..., Any]) -> Callable[..., None]:
    """Typer cannot call a coroutine function, which some commands are."""
    import asyncio

    from bot.config.environment import load_settings
    from bot.runtime.opening import require_store

    @wraps(command)
    def run(**options: object) -> None:
        if name in NEED_A_STORE:
            require_store(load_settings())
        result = command(**options)
        if asyncio.iscoroutine(result):
            asyncio.run(result)

    return run


def _without_commands(arguments: list[str]) -> int:
    """Answer `--help` or `--version`, with no command loaded."""
    app = _empty_app()
    for name, (_, summary) in COMMANDS.items():
        app.command(name, help=summary)(lambda: None)
    return int(app(arguments, "backscroll", standalone_mode=False))


def _empty_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(help="A Discord bot that remembers a server.")(_options)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # which every other command starts sooner without

        say(f"backscroll {version('backscroll')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Typer reads the options that come before a command from this signature."""


def run_command(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    if arguments in ([], ["-h"], ["--help"], ["--version"]):
        return _without_commands(arguments or ["--help"])
    from searchlib import SearchError  # slower to import than all that the list needs

    app = create_app(*COMMANDS.keys() & arguments[:1])
    try:
        return int(app(arguments, "backscroll", standalone_mode=False) or 0)
    except (UserError, SearchError, OSError) as error:
        warn(describe(error))
    except typer.TyperException as error:
        command = " ".join(["backscroll", *COMMANDS.keys() & arguments[:1]])
        warn(f"{error.format_message().rstrip('.')}. See `{command} --help`.")
        return error.exit_code
    return 1


def main() -> None:
    os.umask(0o077)  # Whatever is written holds private messages, or is made from them.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    configure_logs()
    atexit.register(gc.freeze)  # or Python spends up to a fifth of a search tidying its heap
    sys.exit(run_command(sys.argv[1:]))

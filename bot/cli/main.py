"""The entry point: which commands there are, and what a failure looks like."""

import io
import os
import pkgutil
import sys

import typer

from bot.cli.terminal import warn
from bot.errors import UserError, describe
from bot.logs import configure_logs
from searchlib import SearchError

# Named, not imported, so that one command does not wait for the others' libraries to load.
COMMANDS = {
    "run": "bot.cli.run:run",
    "demo": "bot.cli.demo:demo",
    "import": "bot.cli.load:import_exports",
    "embed": "bot.cli.index:embed",
    "search": "bot.cli.search:search",
    "ask": "bot.cli.ask:ask",
    "summary": "bot.cli.summary:summary",
    "eval": "bot.cli.evaluate:evaluate",
    "status": "bot.cli.status:status",
    "doctor": "bot.cli.doctor:doctor",
    "reindex": "bot.cli.index:reindex",
    "backup": "bot.cli.backup:backup",
    "restore": "bot.cli.backup:restore",
    "node": "bot.cli.node:node",
}


def create_app(*names: str) -> typer.Typer:
    """Build the command line with the named commands, or with all of them."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(help="A Discord bot that remembers a server.")(lambda: None)
    for name in names or COMMANDS:
        app.command(name)(pkgutil.resolve_name(COMMANDS[name]))
    return app


def run_command(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    app = create_app(*COMMANDS.keys() & arguments[:1])
    try:
        return int(app(arguments or ["--help"], "backscroll", standalone_mode=False) or 0)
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
    sys.exit(run_command(sys.argv[1:]))

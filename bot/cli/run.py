"""`backscroll run`."""

import asyncio
import sys
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from bot.cli.terminal import say
from bot.config.environment import load_settings
from bot.errors import UserError
from bot.runtime.logs import configure_logs
from bot.runtime.memory import limit_arenas
from bot.runtime.opening import open_postgres


def run() -> None:
    from bot.runtime.portal import ADVICE, STEPS

    limit_arenas()
    settings = load_settings()
    if not settings.discord_token:
        say(f"{STEPS}\n{ADVICE}")
        raise UserError("DISCORD_TOKEN is not set. Follow the three steps above.")
    from bot.runtime.serving import serve

    configure_logs(settings.log_level, as_json=not sys.stderr.isatty())
    token = settings.discord_token.get_secret_value()
    with open_postgres(settings) as postgres, _only_bot_in(settings.data_dir):
        asyncio.run(serve(settings, token, postgres, partial(_welcome, settings.data_dir)))


def _only_bot_in(data_dir: Path) -> AbstractContextManager[object]:
    try:
        return FileLock(data_dir / "run.lock").acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"A bot is already running on {data_dir}. Stop it, or give this one another "
            "BACKSCROLL_DATA_DIR."
        ) from None


def _welcome(data_dir: Path, application_id: int) -> None:
    from bot.runtime.portal import ADVICE, invite_link

    say(f"Add the bot to a server with this link:\n{invite_link(application_id)}\n")
    welcomed = data_dir / "welcomed"
    if not welcomed.exists():
        say(ADVICE)
        welcomed.touch()

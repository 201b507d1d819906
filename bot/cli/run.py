"""The `run` and `node` commands, which serve until they are stopped."""

import asyncio
import sys
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import structlog
from filelock import FileLock, Timeout

from bot.cli.terminal import say
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.errors import UserError
from bot.runtime.logs import configure_logs
from bot.runtime.memory import limit_arenas
from bot.runtime.opening import create_broker, open_app, open_postgres, serve_metrics
from bot.runtime.supervision import first_of, signalled, supervise

if TYPE_CHECKING:
    from searchlib.fleet.link import Broker

log = structlog.get_logger()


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


def node() -> None:
    limit_arenas()
    settings = load_settings()
    broker = create_broker(settings)
    if not settings.database_url:
        raise UserError(
            "DATABASE_URL is not set. A node follows the bot's database, so both need the "
            "address of one Postgres server: see docs/reference/scaling.md."
        )
    configure_logs(settings.log_level, as_json=not sys.stderr.isatty())
    asyncio.run(first_of(signalled(), _serve_node(settings, broker)))
    log.info("Stopped")


async def _serve_node(settings: Settings, broker: "Broker") -> None:
    from searchlib.fleet.node import Node, node_id_for

    async with open_app(settings) as library, serve_metrics(settings, library) as listener:
        served = Node(library, broker, node_id_for(settings.data_dir))
        if listener:
            listener.checks.append(lambda: None if served.link.up else "NATS is not connected.")
        log.info("Serving", node=served.id)
        # A node with a mistaken model must not make every vector be redone.
        await supervise({"library": partial(library.run, replace_model=False), "node": served.run})

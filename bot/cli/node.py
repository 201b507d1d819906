"""`backscroll node`."""

import asyncio
import sys
from functools import partial
from typing import TYPE_CHECKING

import structlog

from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.errors import UserError
from bot.runtime.broker import create_broker
from bot.runtime.logs import configure_logs
from bot.runtime.memory import limit_arenas
from bot.runtime.opening import open_app, serve_metrics
from bot.runtime.supervision import first_of, signalled, supervise

if TYPE_CHECKING:
    from searchlib.fleet.link import Broker

log = structlog.get_logger()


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
    asyncio.run(first_of(signalled(), _serve(settings, broker)))
    log.info("Stopped")


async def _serve(settings: Settings, broker: "Broker") -> None:
    from searchlib.fleet.node import Node, node_id_for

    async with open_app(settings) as library, serve_metrics(settings, library) as listener:
        served = Node(library, broker, node_id_for(settings.data_dir))
        if listener:
            listener.checks.append(lambda: None if served.link.up else "NATS is not connected.")
        log.info("Serving", node=served.id)
        # A node with a mistaken model must not make every vector be redone.
        await supervise({"library": partial(library.run, replace_model=False), "node": served.run})

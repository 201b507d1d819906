"""Health, readiness and metrics over HTTP. Imported only where METRICS_PORT is set."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, ProcessCollector, generate_latest

from bot.assistant.models.chat import Failure
from bot.config.settings import ScalingSettings
from bot.errors import UserError
from bot.runtime.supervision import supervise
from searchlib import Library, StoreError
from searchlib.metrics import Metrics

Check = Callable[[], str | None]  # says what is not ready


class MetricsServer:
    def __init__(self, library: Library) -> None:
        self.metrics = Metrics(library)
        self.checks: list[Check] = [
            lambda: None if library.follower.view else "The index is being built."
        ]
        self.app = web.Application()
        self.app.router.add_get("/healthz", self._health)
        self.app.router.add_get("/readyz", self._readiness)
        self.app.router.add_get("/metrics", self._scrape)
        self._database = library.database
        self._tokens = self.metrics.counter(
            "model_tokens", "Tokens that the chat model's provider counted.", "model"
        )
        self._errors = self.metrics.counter(
            "model_errors", "Requests to the chat model that failed.", "model", "reason"
        )
        ProcessCollector(registry=self.metrics.registry)

    def model_used(self, model: str, tokens: int | None, failure: Failure | None) -> None:
        self._tokens.labels(model).inc(tokens or 0)
        if failure:
            self._errors.labels(model, failure.name.lower()).inc()

    async def _health(self, _request: web.Request) -> web.Response:
        return web.Response(text="Alive.\n")

    async def _readiness(self, _request: web.Request) -> web.Response:
        problems = [problem for check in self.checks if (problem := check())]
        try:
            await self._database.read("SELECT 1")
        except StoreError:
            problems.append("Postgres does not answer.")
        return web.Response(
            text="\n".join(problems or ["Ready."]) + "\n", status=503 if problems else 200
        )

    async def _scrape(self, _request: web.Request) -> web.Response:
        await self.metrics.refresh()
        return web.Response(
            body=generate_latest(self.metrics.registry),
            headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4},
        )


@asynccontextmanager
async def open_metrics_server(
    settings: ScalingSettings, library: Library
) -> AsyncIterator[MetricsServer]:
    server, host, port = MetricsServer(library), settings.metrics_host, settings.metrics_port
    runner = web.AppRunner(server.app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    watching = asyncio.create_task(supervise({"recall": server.metrics.watch_recall}))
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            reason = os.strerror(number) if number > 0 else "This machine has no such address"
            raise UserError(
                f"Cannot listen on {host} port {port}: {reason}. "
                "Change METRICS_HOST or METRICS_PORT."
            ) from None
        yield server
    finally:
        watching.cancel()
        await asyncio.gather(watching, return_exceptions=True)
        await runner.cleanup()

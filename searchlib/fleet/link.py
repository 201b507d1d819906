"""A connection to the broker, within one deployment's subjects, that outlasts any outage."""

import asyncio
import hashlib
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import structlog
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import Error as NatsError

from searchlib.errors import SearchError, StoreError
from searchlib.store.database import Database
from searchlib.store.feed import deployment_name

Handler = Callable[[Msg], Awaitable[None]]

log = structlog.get_logger()

ROLL_CALL, PRESENT = "who", "here"
TICK_SECONDS = 1.0
_CONNECT_SECONDS = 2
_PING_SECONDS = 5


class BrokerError(SearchError):
    """The broker cannot be reached, or refuses this client."""


@dataclass(frozen=True, slots=True)
class Broker:
    urls: tuple[str, ...] = field(repr=False)  # the servers of one cluster
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None  # when set, a connection without TLS is refused


def scans_of(node_id: str) -> str:
    return f"scan.{node_id}"


@asynccontextmanager
async def connected(broker: Broker) -> AsyncIterator[Client]:
    """One connection, which is closed for good by its first failure."""
    errors: list[Exception] = []

    async def note(error: Exception) -> None:
        errors[:] = [error]

    client = Client()
    try:
        await client.connect(
            list(broker.urls),
            name="backscroll",
            user=broker.user,
            password=broker.password,
            token=broker.token,
            tls=broker.tls,
            error_cb=note,
            allow_reconnect=False,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            connect_timeout=_CONNECT_SECONDS,
            ping_interval=_PING_SECONDS,
        )
        yield client
    except (NatsError, OSError) as error:
        cause = errors[0] if errors else error
        reason = str(cause).removeprefix("nats: ") or "timed out"
        raise BrokerError(f"NATS could not be used: {reason}") from error
    finally:
        # The client's own clean-up trips over a connection that was never made.
        with suppress(NatsError, OSError, AssertionError, AttributeError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                await client.close()


class Link:
    def __init__(self, broker: Broker, database: Database) -> None:
        self._broker = broker
        self._database = database
        self._client: Client | None = None
        self._prefix = ""
        self.tried = asyncio.Event()  # set once the first attempt to connect has ended
        self.failure: str | None = None  # why it is down

    @property
    def up(self) -> bool:
        return bool(self._client and self._client.is_connected)

    async def run(
        self,
        handlers: Mapping[str, Handler],
        tick: Callable[[], Awaitable[None]],
        farewell: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Stay subscribed until cancelled, calling `tick` on connecting and then every second."""
        while True:
            try:
                self._prefix = await self._subject_prefix()
                async with connected(self._broker) as client:
                    for subject, handler in handlers.items():
                        await client.subscribe(self._prefix + subject, cb=handler)
                    try:
                        await self._stay(client, tick)
                    except asyncio.CancelledError:
                        if farewell:
                            await farewell()
                        raise
            except SearchError as error:
                if self.failure != str(error):
                    self.failure = str(error)
                    log.warning("[fleet] cut off from the other nodes; retrying", reason=str(error))
                self.tried.set()
                await asyncio.sleep(TICK_SECONDS)

    async def _stay(self, client: Client, tick: Callable[[], Awaitable[None]]) -> None:
        """Return when the subjects have changed, as they do after a restore."""
        self._client = client
        if self.failure:
            self.failure = None
            log.info("[fleet] connected again")
        while client.is_connected:
            await tick()
            self.tried.set()
            await asyncio.sleep(TICK_SECONDS)
            with suppress(StoreError):
                if await self._subject_prefix() != self._prefix:
                    return
        raise BrokerError("NATS closed the connection.")

    async def _subject_prefix(self) -> str:
        deployment = await deployment_name(self._database)
        return f"backscroll.{hashlib.sha256(deployment.encode()).hexdigest()[:24]}."

    async def publish(self, subject: str, payload: bytes = b"") -> None:
        """Send if connected. Whatever is published here is repeated within a second."""
        if self._client:
            with suppress(NatsError):
                await self._client.publish(self._prefix + subject, payload)

    async def request(self, subject: str, payload: bytes, seconds: float) -> bytes:
        """Raises the client's errors."""
        assert self._client
        return (await self._client.request(self._prefix + subject, payload, seconds)).data

"""Each server's time zone: the one that its admins chose, or else the operator's."""

from zoneinfo import ZoneInfo

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from bot.storage.schema import server_zones
from searchlib import Database
from searchlib.store.queries import Queries


class Zones:
    def __init__(self, database: Database, default: ZoneInfo) -> None:
        self._queries = Queries(database)
        self.default = default

    async def of(self, server_id: int | None) -> ZoneInfo:
        """The operator, who asks in no server, has the default."""
        if server_id is None:
            return self.default
        name = await self._queries.value(
            select(server_zones.c.zone).where(server_zones.c.server_id == server_id)
        )
        return ZoneInfo(name) if name else self.default

    async def set(self, server_id: int, zone: ZoneInfo) -> None:
        await self._queries.execute(
            insert(server_zones)
            .values(server_id=server_id, zone=zone.key)
            .on_conflict_do_update(index_elements=["server_id"], set_={"zone": zone.key})
        )

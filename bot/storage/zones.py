"""Each server's time zone: the one that its admins chose, or else the operator's."""

from zoneinfo import ZoneInfo

from searchlib import Database


class Zones:
    def __init__(self, database: Database, default: ZoneInfo) -> None:
        self._database = database
        self.default = default

    async def of(self, server_id: int | None) -> ZoneInfo:
        """The operator, who asks in no server, has the default."""
        if server_id is None:
            return self.default
        rows = await self._database.rows(
            "SELECT zone FROM server_zones WHERE server_id = %s", [server_id]
        )
        return ZoneInfo(rows[0][0]) if rows else self.default

    async def set(self, server_id: int, zone: ZoneInfo) -> None:
        await self._database.execute(
            "INSERT INTO server_zones VALUES (%s, %s) "
            "ON CONFLICT (server_id) DO UPDATE SET zone = excluded.zone",
            [server_id, zone.key],
        )

import asyncio

import psycopg

from searchlib.store import database


async def test_a_caller_who_waits_through_an_outage_is_served_when_it_ends(
    postgres, database_url, monkeypatch
):
    monkeypatch.setattr(database, "_RECONNECT_SECONDS", 0.01)
    name = psycopg.conninfo.conninfo_to_dict(database_url)["dbname"]
    store = database.Database(database_url)
    with psycopg.connect(postgres.url, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        await store.open()
        waiting = asyncio.gather(store.rows("SELECT 1"), store.read("SELECT 2"))
        await asyncio.sleep(0.5)  # The pools give up many times over.
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    try:
        assert await waiting == [[(1,)], [(2,)]]
    finally:
        await store.close()

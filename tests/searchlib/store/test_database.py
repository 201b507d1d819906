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


async def test_a_plan_uses_an_index_and_is_kept_until_the_messages_double(library):
    store, sql = library.database, "SELECT * FROM tombstones WHERE message_id = ANY(%s)"
    await store.execute("INSERT INTO tombstones VALUES (1); ANALYZE tombstones")
    for messages in (8, 15, 16):
        assert await store.read_by_key(sql, [database.id_array([1, 2])], messages) == [(1,)]
    kept = await store.read_by_key(
        "SELECT generic_plans, name FROM pg_prepared_statements WHERE statement ~ 'tombs[t]ones'",
        None,
        0,
    )
    assert sorted(uses for uses, _ in kept) == [1, 2]
    [(plan,), *_] = await store.read_by_key(f"EXPLAIN EXECUTE {kept[0][1]}('{{1}}')", None, 0)
    assert "Seq Scan" not in plan

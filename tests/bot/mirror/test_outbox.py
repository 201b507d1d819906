from contextlib import asynccontextmanager, suppress

import psycopg
import pytest

from bot.mirror.outbox import Change, Journal, Note
from searchlib import StoreError
from tests.fakes.discord_loopback import until


@pytest.fixture
def outage(postgres, database_url, monkeypatch):
    """Within the block, Postgres has dropped its connections and refuses new ones."""
    monkeypatch.setattr("bot.mirror.outbox._RETRY_SECONDS", 0.05)
    name = psycopg.conninfo.conninfo_to_dict(database_url)["dbname"]

    @asynccontextmanager
    async def down(sim):
        await sim.bot.remove_cog("MentionQuestions")  # simcord cannot wait out its timeout.
        with (
            psycopg.connect(postgres.url, autocommit=True) as admin,
            monkeypatch.context() as patch,
        ):
            patch.setattr(sim.library.database._general, "timeout", 0.05)
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            admin.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s",
                (name,),
            )
            try:
                yield
            finally:
                admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")

    return down


async def test_an_outage_of_postgres_and_a_restart_lose_nothing(
    outage, sim, server, stored, small_pages, tmp_path
):
    backend, general = sim.backend, server.general
    doomed = server.guild.create_text_channel("doomed")
    sim.post_many(doomed, server.ana, 1)
    old = sim.post_many(general, server.ana, 20)
    backend.advance_clock(10 * 24 * 3600)  # too old for a restart to repair
    await sim.restart()
    async with outage(sim):
        backend.delete_message(general.id, old[0].id)
        backend.edit_message(general.id, old[1].id, {"content": "edited"})
        backend.delete_channel(doomed.id)
        backend.create_message(general.id, server.ana.id, "new")
        await sim.settle()
        with pytest.raises(StoreError):
            await sim.bot.mirror.flush()
        journal = (tmp_path / "unwritten").read_text()
        assert str(old[0].id) in journal
        assert "edited" not in journal
    await sim.restart()
    assert await stored() == ["edited", *(each.content for each in old[2:]), "new"]
    assert not (tmp_path / "unwritten").exists()


async def test_a_deletion_is_journalled_while_its_write_hangs(
    sim, server, stored, tmp_path, monkeypatch
):
    monkeypatch.setattr("bot.mirror.outbox._OVERDUE_SECONDS", 0.05)
    message = await server.ana.send(server.general, "regretted")
    async with sim.library.database.transaction() as connection:
        await connection.execute("LOCK TABLE store")
        sim.backend.delete_message(server.general.id, message.id)
        await until((tmp_path / "unwritten").exists)
    await sim.settle()
    assert await stored() == []
    assert not (tmp_path / "unwritten").exists()


async def test_a_full_disk_during_an_outage_loses_no_deletion(
    outage, sim, server, stored, tmp_path
):
    message = await server.ana.send(server.general, "regretted")
    (tmp_path / "unwritten").symlink_to(tmp_path / "nowhere" / "unwritable")
    async with outage(sim):
        sim.backend.delete_message(server.general.id, message.id)
        await sim.settle()

    async def erased():
        with suppress(StoreError):
            return await stored() == []

    await until(erased)


async def test_stopping_writes_what_is_waiting(sim, server, stored):
    await server.ana.send(server.general, "first")
    sim.post_many(server.general, server.ana, 3)
    async with sim.offline():
        assert len(await stored()) == 4


async def test_messages_past_the_limit_are_read_from_history(sim, server, stored, monkeypatch):
    monkeypatch.setattr("bot.mirror.outbox.MAX_MESSAGES", 10)
    sim.http_requests.clear()
    sim.post_many(server.general, server.ana, 150)
    await sim.settle()
    assert len(await stored()) == 150
    assert len(sim.http_requests) == 2


def test_an_entry_cut_short_spoils_no_other(tmp_path):
    path = tmp_path / "journal"
    first, cut, last = (Note(Change.MESSAGE_DELETED, 1, each) for each in (111, 222, 333))
    Journal(path).append([first, cut])
    path.write_bytes(path.read_bytes()[:-2])
    Journal(path).append([last])
    assert path.stat().st_mode & 0o077 == 0
    assert list(Journal(path).replay()) == [[first, last]]

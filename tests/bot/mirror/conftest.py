from traceback import format_exc
from types import SimpleNamespace

import pytest

from bot.mirror import jobs, outbox


@pytest.fixture
async def server(sim, monkeypatch):
    surprises = []  # The mirror logs them and tries again, which would hide them from a test.
    for module in (jobs, outbox):
        monkeypatch.setattr(
            module.log, "exception", lambda *_, **__: surprises.append(format_exc())
        )
    guild = sim.create_guild("Club")
    general = guild.create_text_channel("general")
    ana = guild.add_member(sim.create_user("ana"), nick="Ana")
    await sim.settle()
    yield SimpleNamespace(guild=guild, general=general, ana=ana)
    assert not surprises, surprises[0]


@pytest.fixture
def stored(sim):
    """`await stored()` gives every message's text, oldest first; or name other columns."""

    async def read(columns="text", table="messages", where="true"):
        sql = f"SELECT {columns} FROM {table} WHERE {where} ORDER BY id"
        return [row if len(row) > 1 else row[0] for row in await sim.library.database.rows(sql)]

    return read


@pytest.fixture
def small_pages(monkeypatch):
    """Five messages a page, so that short histories cross many page boundaries."""
    monkeypatch.setattr("bot.mirror.pages.PAGE_SIZE", 5)

"""The real bot, on a simulated Discord."""

from contextlib import asynccontextmanager

import pytest

from bot.config.settings import Settings


@pytest.fixture
def simulate(database_url, tmp_path):
    from tests.fakes.discord_sim import simulate  # Most tests here need no discord.py.

    def start(*, embedder=None, work=False, **settings):
        return simulate(database_url, Settings(data_dir=tmp_path, **settings), embedder, work)

    return start


@pytest.fixture
def run_bot(simulate):
    """`async with run_bot(**settings) as sim`. With `work=True`, every background worker runs."""

    @asynccontextmanager
    async def run(**options):
        async with simulate(**options) as sim:
            with sim.time_context():  # For a fixture's value, simcord's plugin does this.
                yield sim

    return run


@pytest.fixture
def bot_settings():
    """Override this to give `sim` its settings."""
    return {}


@pytest.fixture
async def sim(simulate, bot_settings):
    async with simulate(**bot_settings) as sim:
        yield sim

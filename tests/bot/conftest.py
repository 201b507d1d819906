"""The real bot, on a simulated Discord."""

import pytest

from bot.settings import Settings


@pytest.fixture
def run_bot(database_url, tmp_path):
    """`async with run_bot(**settings) as sim`. With `work=True`, every background worker runs."""
    from tests.fakes.discord_sim import simulate  # Most tests here need no discord.py.

    def run(*, embedder=None, work=False, **settings):
        return simulate(database_url, Settings(data_dir=tmp_path, **settings), embedder, work)

    return run


@pytest.fixture
def bot_settings():
    """Override this to give `sim` its settings."""
    return {}


@pytest.fixture
async def sim(run_bot, bot_settings):
    async with run_bot(**bot_settings) as sim:
        yield sim

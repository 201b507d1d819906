import asyncio
import math
import re
from datetime import timedelta
from pathlib import Path

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.assistant.budget import Payer
from bot.config.settings import Settings
from bot.errors import UserError
from bot.runtime.opening import serve_metrics
from bot.runtime.services import open_assistant
from searchlib import EmbeddingError, open_library
from searchlib.index import builder
from searchlib.remote import retries
from tests.fakes.chat import Error
from tests.fakes.gemini import FakeGemini
from tests.searchlib.chat import Chat, Clock
from tests.searchlib.fleet.history import DenseEmbedder, fill
from tests.searchlib.fleet.processes import free_port

ROOT = Path(__file__).parents[3]


@pytest.fixture
def settings():
    return Settings(metrics_port=free_port())


@pytest.fixture
async def chat(database_url, tmp_path):
    async with open_library(database_url, tmp_path, DenseEmbedder(), Clock()) as library:
        chat = Chat(library)
        await chat.furnish()
        yield chat


@pytest.fixture
async def listener(settings, chat):
    async with serve_metrics(settings, chat.library) as listener:
        yield listener


async def get(settings, path):
    url = f"http://127.0.0.1:{settings.metrics_port}{path}"
    async with aiohttp.request("GET", url) as response:
        return response.status, await response.text()


async def scrape(settings):
    """Each sample, by its name without the prefix and its labels' values."""
    _, text = await get(settings, "/metrics")
    return {
        " ".join([each.name.removeprefix("backscroll_"), *each.labels.values()]): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }


async def test_alive_at_once_and_ready_with_an_index_and_postgres(settings, chat, listener):
    assert settings.metrics_host == "127.0.0.1"
    assert await get(settings, "/readyz") == (503, "The index is being built.\n")
    await chat.settle()
    assert await get(settings, "/readyz") == (200, "Ready.\n")
    await chat.library.database.close()
    assert await get(settings, "/readyz") == (503, "Postgres does not answer.\n")
    assert await get(settings, "/healthz") == (200, "Alive.\n")
    assert (await scrape(settings))["postgres_up"] == 0


async def test_a_port_in_use_is_named(settings, chat, listener):
    with pytest.raises(UserError, match=r"already in use\. Change METRICS_HOST or METRICS_PORT"):
        async with serve_metrics(settings, chat.library):
            pass


async def test_searches_are_counted_by_leg_and_only_a_failure_is_a_degradation(
    settings, chat, listener
):
    chat.say("lantern")
    await chat.settle()
    begun, go_on = asyncio.Event(), asyncio.Event()

    async def fail(_texts):
        begun.set()
        await go_on.wait()
        raise EmbeddingError("Down.")

    chat.library.embedder.before_queries = fail
    search = asyncio.create_task(chat.search("lantern"))
    await begun.wait()
    assert (await scrape(settings))["searches_in_flight"] == 1
    go_on.set()
    await search
    await chat.rules.set_embeddings(1, False)
    assert (await chat.search("lantern")).degraded
    await chat.search("")
    assert (await scrape(settings)).items() >= {
        "searches_in_flight": 0,
        "search_seconds_count": 2,
        "search_leg_seconds_count text": 2,
        "search_leg_seconds_count semantic": 1,
        "searches_degraded_total embedding_failed": 1,
        "searches_scoped_total": 0,
        "searches_failed_total": 0,
    }.items()
    text = (await get(settings, "/metrics"))[1]
    assert "no_embeddings" not in text
    assert "lantern" not in text


async def test_lag_grows_with_writes_and_ends_with_them_indexed(settings, chat, listener):
    names = ("index_lag_writes", "index_lag_seconds", "embedding_lag_messages", "index_messages")
    await chat.settle()
    chat.say("lantern")
    chat.say("beacon")
    await chat.store()
    chat.library.clock.now += timedelta(seconds=90)
    assert list(map((await scrape(settings)).get, names)) == [1, 90, 2, 0]
    await chat.settle()
    assert list(map((await scrape(settings)).get, names)) == [0, 0, 0, 2]


async def test_the_first_stages_recall_is_measured_once_there_is_one(
    settings, chat, listener, monkeypatch
):
    await fill(chat, 10)
    assert not await listener.metrics.measure_recall()
    assert math.isnan((await scrape(settings))["first_stage_recall"])
    monkeypatch.setattr(builder, "LEAST_TO_TRAIN", 700)
    await fill(chat, 700)
    assert await listener.metrics.measure_recall()
    assert (await scrape(settings))["first_stage_recall"] == 1


async def test_the_models_tokens_and_errors(settings, chat, listener, monkeypatch):
    monkeypatch.setattr(retries, "BACKOFF_SECONDS", 0)
    async with (
        FakeGemini() as model,
        open_assistant(Settings(**model.settings), chat.library) as assistant,
    ):
        assistant.watch(listener.model_used)
        model.script(Error(503), "An answer.")
        await assistant.run("System.", "Question?", Payer(None))
    samples = await scrape(settings)
    assert samples[f"model_tokens_total {assistant.model_name}"] == model.tokens
    assert samples[f"model_errors_total {assistant.model_name} unavailable"] == 1


async def test_the_alarms_and_the_manual_name_metrics_that_exist(settings, listener):
    text = (await get(settings, "/metrics"))[1]
    served = set(re.findall(r"^# TYPE backscroll_(\w+)(?<!_created) ", text, re.MULTILINE))
    rules = (ROOT / "deploy/alerts.yml").read_text()
    assert set(re.findall(r"backscroll_(\w+?)(?:_bucket)?\b", rules)) <= served
    manual = (
        (ROOT / "docs/reference/scaling.md").read_text().split("### Metrics")[1].split("\n#")[0]
    )
    listed = "".join(line.split("|")[1] for line in manual.splitlines() if line.startswith("| `"))
    assert set(re.findall(r"`(\w+)`", listed)) == served

import asyncio
from datetime import timedelta

import pytest
from pydantic import ValidationError

from bot.assistant.budget import Budget, Payer, prune_use
from bot.assistant.models.chat import NoAnswerError
from bot.config.settings import AssistantSettings
from bot.errors import UserError
from searchlib import Server
from tests.fakes.chat import Error
from tests.tools.history import SERVER, START, store

MEMBERS, SCHEDULES = Payer(SERVER), Payer(SERVER, scheduled=True)


@pytest.fixture
async def now(library):
    await store(library)
    time = [START]
    library.clock = lambda: time[0]
    return time


async def granted(*attempts):
    outcomes = await asyncio.gather(*attempts, return_exceptions=True)
    refusals = [each for each in outcomes if isinstance(each, Exception)]
    assert all(isinstance(each, NoAnswerError | UserError) for each in refusals), refusals
    return len(outcomes) - len(refusals)


async def test_members_cannot_touch_the_share_of_schedules_and_a_new_day_refills(library, now):
    budget = Budget(library, AssistantSettings(daily_token_budget=1000, timezone="Asia/Tokyo"))
    assert await granted(*(budget.reserve(MEMBERS, 100) for _ in range(12))) == 7
    assert await granted(*(budget.reserve(SCHEDULES, 100) for _ in range(5))) == 3
    assert await granted(budget.reserve(MEMBERS, 1), budget.reserve(Payer(None), 10**9)) == 1
    assert (await budget.describe(SERVER)).startswith("1,000 of 1,000 tokens used today (300 by")

    await library.writer.put_servers([Server(2, "Another")])
    assert await granted(budget.reserve(Payer(2), 750)) == 1

    now[0] += timedelta(hours=3)  # midnight in Tokyo
    assert await granted(budget.reserve(SCHEDULES, 900)) == 1
    await prune_use(library)
    assert await granted(*(budget.reserve(MEMBERS, 100) for _ in range(2))) == 1


async def test_what_the_provider_counted_replaces_the_estimate(now, gemini, assistant_on):
    assistant = await assistant_on(gemini, daily_token_budget=4000)
    gemini.tokens = 2500
    gemini.script(Error(503), "ok")
    await assistant.run("system", "question", MEMBERS)
    assert (await assistant.budget.describe(SERVER)).startswith("2,500 of 4,000")
    with pytest.raises(NoAnswerError, match="budget is spent"):
        await assistant.run("system", "question", MEMBERS)
    assert len(gemini.requests) == 2


@pytest.mark.parametrize("limit", [1, 3])
async def test_a_member_gets_so_many_requests_in_any_hour(library, now, limit):
    budget = Budget(library, AssistantSettings(requests_per_hour=limit))
    assert await granted(*(budget.admit(SERVER, 7) for _ in range(6))) == limit
    assert await granted(budget.admit(SERVER, 8)) == 1
    now[0] += timedelta(minutes=45)
    await prune_use(library)
    with pytest.raises(UserError, match="Try again in 15 min"):
        await budget.admit(SERVER, 7)
    now[0] += timedelta(minutes=15)
    assert await granted(*(budget.admit(SERVER, 7) for _ in range(6))) == limit


def test_settings_choose_the_models_and_name_what_is_missing():
    assert AssistantSettings().chat_models == ()
    assert AssistantSettings(openai_api_key="for-embeddings").chat_models == ()
    assert AssistantSettings(gemini_api_key="k", chat_provider="None").chat_models == ()
    assert len(AssistantSettings(gemini_api_key="k").chat_models) == 2
    with pytest.raises(ValidationError, match="CHAT_MODEL"):
        AssistantSettings(chat_provider="openai", openai_api_key="k")
    with pytest.raises(ValidationError, match="OPENAI_BASE_URL"):
        AssistantSettings(chat_provider="openai", chat_model="m")

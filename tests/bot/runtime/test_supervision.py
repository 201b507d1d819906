import asyncio

import pytest

from bot.runtime import supervision
from bot.runtime.supervision import first_of, supervise
from searchlib import StoreError


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(supervision, "FIRST_PAUSE_SECONDS", 0)


async def test_a_worker_that_fails_is_started_again_and_the_others_are_left_alone():
    failures = [StoreError("down"), KeyError("bug")]
    starts, recovered = [], asyncio.Event()

    async def fail():
        raise failures.pop()

    async def fragile():
        starts.append("fragile")
        if failures:
            async with asyncio.TaskGroup() as group:
                group.create_task(fail())
        recovered.set()
        await asyncio.Future()

    async def steady():
        starts.append("steady")
        await asyncio.Future()

    await first_of(supervise({"fragile": fragile, "steady": steady}), recovered.wait())
    assert sorted(starts) == ["fragile"] * 3 + ["steady"]


async def test_a_worker_whose_clean_up_fails_still_stops():
    starts = asyncio.Queue()

    async def worker():
        starts.put_nowait(None)
        try:
            await asyncio.Future()
        finally:
            raise StoreError("could not flush")

    async with asyncio.timeout(30):
        await first_of(supervise({"worker": worker}), starts.get())
    assert starts.empty()


async def test_the_first_jobs_failure_is_raised():
    async def fail():
        raise KeyError

    waiting = asyncio.Future()
    with pytest.raises(KeyError):
        await first_of(waiting, fail())
    assert waiting.cancelled()

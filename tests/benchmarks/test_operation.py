import pytest

from benchmarks.operation import Operation, saying, time_all
from bot.errors import UserError


def giving(*results):
    waiting = iter(results)

    async def call():
        return next(waiting)

    return call


async def later(text):
    return text == "done"


@pytest.mark.parametrize("worked", [saying("do", "ne"), later])
async def test_an_operation_is_timed_only_if_every_run_did_its_work(worked):
    [row] = await time_all("Tool", {"list": Operation(giving("done", "done"), worked, runs=2)})
    assert (row["through"], row["name"]) == ("Tool", "list")
    with pytest.raises(UserError, match=r"Tool, list: it did not do its work.*'do not'"):
        await time_all("Tool", {"list": Operation(giving("done", "do not"), worked, runs=2)})

"""Checks that look for something wrong must not pass when there is nothing to look at."""

import json
from types import SimpleNamespace

import pytest

from tests.soak.checks import (
    CheckError,
    logs_are_discreet,
    no_error_was_unexpected,
    no_post_had_two_replies,
    schedules_go_on,
)
from tests.soak.community import MARK, SCHEDULES
from tests.soak.machine import Machine
from tests.soak.scene import Scene


def logged(event, level="info"):
    return json.dumps({"event": event, "level": level})


STARTED, SENT = logged("Registered the commands"), logged("Sent a summary")


@pytest.fixture
def scene(tmp_path):
    machine = Machine(tmp_path, "", {})
    machine.starts, machine.log = 2, [STARTED, SENT, STARTED]
    machine.files_read = {"LOG:  database system is ready to accept connections"}
    return Scene(None, None, None, machine, None, None)


@pytest.mark.parametrize("check", [logs_are_discreet, no_error_was_unexpected])
@pytest.mark.parametrize(
    "log",
    [
        [],
        ["# fault 1: kill_bot"],
        [STARTED, SENT],
        [STARTED, STARTED],
        [line.replace('"level"', '"severity"') for line in (STARTED, SENT, STARTED)],
        [STARTED, SENT, STARTED, logged(MARK, "error")],
    ],
    ids=["empty", "only ours", "one process", "no work", "another form", "a telling error"],
)
async def test_a_log_that_is_missing_unreadable_or_bad_fails(scene, check, log):
    await check(scene, None)
    scene.machine.log = log
    with pytest.raises(CheckError):
        await check(scene, None)


async def test_an_unread_log_of_postgres_fails(scene):
    scene.machine.files_read.clear()
    with pytest.raises(CheckError, match="Postgres"):
        await logs_are_discreet(scene, None)


async def test_a_schedule_that_posts_once_and_sticks_fails(scene):
    scene.posts = [(place, "NEWS release word10000001") for place in range(SCHEDULES)]
    scene.last_word = "word10000002"
    scene.posts += [(place, "NEWS release word10000003") for place in range(1, SCHEDULES)]
    with pytest.raises(CheckError, match="3 of 4"):
        await schedules_go_on(scene, None)
    scene.posts.append((0, "NEWS release word10000003"))
    await schedules_go_on(scene, None)


@pytest.mark.parametrize(
    "replies",
    [{1: 2, 4: 1}, {2: 1, 4: 1}, {1: 1}, {}],
    ids=["two", "to a hidden fix", "none after the faults", "none at all"],
)
async def test_wrong_or_missing_replies_to_posts_fail(scene, replies):
    scene.forum = SimpleNamespace(
        is_repeat={1: True, 2: False, 4: True}, replies={1: 1, 4: 1}, said={}
    )
    scene.last_post = 3
    await no_post_had_two_replies(scene, None)
    scene.forum.replies = replies
    with pytest.raises(CheckError):
        await no_post_had_two_replies(scene, None)

"""Run the bot through a seeded series of faults, and then check what is left. Linux only."""

import argparse
import asyncio
import logging
import signal
import sys
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from random import Random

from bot.config.settings import Settings
from bot.storage.postgres.server import embedded_postgres
from searchlib import Database
from searchlib.index import checkpoint
from tests.fakes.discord_history import in_store, on_server
from tests.fakes.discord_loopback import LoopbackDiscord
from tests.fakes.embeddings import FakeOpenAIEmbeddings
from tests.fakes.gemini import FakeGemini
from tests.soak import disk, faults
from tests.soak.checks import CHECKS, CheckError
from tests.soak.community import MARK, SCHEDULES, Community
from tests.soak.forum import Forum
from tests.soak.machine import Machine
from tests.soak.providers import Provider, talkative
from tests.soak.scene import Scene, StuckError, answer_to

SETTINGS = {
    "backfill_requests_per_second": 15,
    "chat_timeout_seconds": 2,
    "requests_per_hour": 100_000,
    "helpdesk_wait_seconds": 1,
    "helpdesk_replies_per_hour": 100_000,
    "log_level": "debug",
}


def parse_arguments():
    parser = argparse.ArgumentParser("python -m tests.soak", description=__doc__)
    parser.add_argument("--faults", type=int, default=50, help="how many (default: 50)")
    parser.add_argument("--seed", type=int, default=1, help="for the traffic and the faults")
    parser.add_argument(
        "--only", nargs="+", choices=faults.BY_NAME, metavar="FAULT", help=", ".join(faults.BY_NAME)
    )
    parser.add_argument("--disk", type=Path, help="a small file system that may be filled")
    parser.add_argument("--log", type=Path, help="a file for the bot's log")
    arguments = parser.parse_args()
    if arguments.disk and not disk.is_small(arguments.disk):
        parser.error(f"{arguments.disk} is not a mount point of 2 GB or less.")
    return arguments


async def set_up(stack, folder, seed):
    discord = await stack.enter_async_context(LoopbackDiscord())
    discord.backend.http_requests = []  # all of them, for the check on leaks
    model = await stack.enter_async_context(FakeGemini())
    embedder = await stack.enter_async_context(FakeOpenAIEmbeddings())
    settings = SETTINGS | model.settings | embedder.settings
    community = Community(discord, Random(f"traffic {seed}"))
    scene = Scene(
        discord,
        community,
        Forum(discord, community),
        Machine(folder, discord.url, settings),
        Provider(model, talkative),
        Provider(embedder, "vectors"),
    )
    discord.backend.subscribers.append(scene.note_post)
    stack.push_async_callback(scene.machine.stop)
    return scene


async def warm_up(scene):
    community, forum = scene.community, scene.forum
    await scene.start_bot()
    await settle(scene)
    documents = scene.machine.folder / "documents"
    documents.mkdir()
    (documents / f"{MARK}.md").write_text(forum.document)
    if await scene.machine.run("docs", "add", documents, "--visible-in", community.hidden.id):
        raise StuckError("the hidden document could not be added")
    results = await community.subscribe()
    results.append(await community.command(community.ada, "helpdesk on", forum=forum.channel))
    await scene.expect("the admin's commands were answered", lambda: all(map(answer_to, results)))


async def suffer(scene, plan, seed):
    """Return how many faults the bot did not recover from by itself."""
    failures = 0
    async with asyncio.TaskGroup() as group:
        life = (scene.write(), scene.ask(Random(seed)), scene.watch(), scene.hurry_schedules())
        tasks = [group.create_task(each) for each in (*life, scene.use_the_forum(Random(seed)))]
        for number, fault in enumerate(plan, 1):
            began, outcome = time.monotonic(), "recovered"
            scene.random.seed(f"fault {number} of {seed}")
            scene.machine.log.append(f"# fault {number}: {fault.__name__}")
            try:
                await fault(scene)
                await scene.probe()
            except StuckError as error:
                failures, outcome = failures + 1, f"FAILED: {error}"
                await faults.kill_bot(scene)
            scene.machine.measure()
            cost = f"{time.monotonic() - began:5.1f} s {scene.machine.usage[-1].megabytes:4.0f} MB"
            print(f"{number:3} {_title(fault):32}{cost}  {outcome}")
        # A summary that a fault interrupted is taken up again only when its lease has ended.
        with suppress(StuckError):  # The checks say what is wrong.
            await scene.expect("each schedule posted", lambda: len(scene.told_news()) == SCHEDULES)
        scene.last_word = scene.community.new_word()
        with suppress(StuckError):
            await scene.expect("the summaries were sent", lambda: _summaries_done(scene))
        scene.last_post = max(scene.forum.is_repeat)
        with suppress(StuckError):
            await scene.expect("a new post got a reply", scene.replied_again)
        for task in tasks:
            task.cancel()
    return failures


async def _summaries_done(scene):
    return len(scene.told_news(scene.last_word)) == SCHEDULES and not await scene.machine.rows(
        """SELECT FROM schedules WHERE id IN (SELECT schedule_id FROM drafts)
        OR coalesce(covered_to < now() - interval '20 seconds', true)"""
    )


async def settle(scene):
    machine = scene.machine

    async def quiet():
        await asyncio.sleep(0.5)
        [(position, queued)] = await machine.rows(
            "SELECT position, EXISTS (SELECT FROM embedding_queue) FROM store"
        )
        indexed = checkpoint.read(machine.index)
        if queued or not indexed or indexed.position < position:
            return False
        return await in_store(machine) == on_server(scene.discord.backend)

    await scene.expect("all was stored, embedded and indexed", quiet, 120)


async def examine(scene):
    """Stop the bot, and return how many checks fail."""
    with suppress(StuckError):  # The checks say what is wrong.
        await settle(scene)
    if status := await scene.machine.stop(signal.SIGTERM):
        print(f"FAIL the bot's exit status was {status}")
    failures = bool(status)
    scene.machine.read_files()
    with embedded_postgres(scene.machine.postgres, Settings().cache_dir) as server:
        database = Database(server.url)
        await database.open()
        for check in CHECKS:
            try:
                print(f"ok   {_title(check)}: {await check(scene, database)}")
            except Exception as error:
                failures += 1
                reason = error if isinstance(error, CheckError) else repr(error)
                print(f"FAIL {_title(check)}: {reason}")
        await database.close()
    return failures


def _title(function):
    return function.__name__.replace("_", " ")


async def soak(arguments):
    began = time.monotonic()
    async with AsyncExitStack() as stack:
        folder, fillable = stack.enter_context(disk.scratch_folder(arguments.disk))
        kinds = [faults.BY_NAME[name] for name in arguments.only or faults.BY_NAME]
        omission = ""
        if not fillable and faults.fill_disk in kinds:
            kinds.remove(faults.fill_disk)
            omission = f" The disk was NOT filled. {disk.HOW_TO_GET_ONE}"
            if not kinds:
                sys.exit(disk.HOW_TO_GET_ONE)
        plan = faults.plan(kinds, arguments.faults, Random(arguments.seed))
        scene = await set_up(stack, folder, arguments.seed)
        try:
            await warm_up(scene)
            failures = await suffer(scene, plan, arguments.seed) + await examine(scene)
        except* StuckError as stuck:
            print(*scene.machine.log[-5:], f"FAIL {stuck.exceptions[0]}", sep="\n")
            failures = 1
        finally:
            if arguments.log:
                arguments.log.write_text("\n".join(scene.machine.log))
    print(
        f"{'Failed' if failures else 'Passed'}: {len(plan)} faults with seed {arguments.seed}, "
        f"in {time.monotonic() - began:.0f} s.{omission}"
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    # A killed bot hangs up on the fakes in the middle of its requests.
    logging.getLogger("aiohttp.server").addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], ConnectionError))
    )
    sys.exit(asyncio.run(soak(parse_arguments())))

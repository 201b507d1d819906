"""Every operation, small and large, on the corpus and one more server that is very crowded."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial
from statistics import median
from typing import Any

import discord

from benchmarks import catalogue
from benchmarks.bench import Bench
from benchmarks.systems import ours
from benchmarks.timing import interleaved, timed
from benchmarks.workload import SHARES, reach_of
from bot.app import open_postgres
from searchlib import Author, Channel, ChannelKind, Library, Message
from tests.fakes.discord_sim import simulate

MEMBERS, THREADS = 100_000, 20_000
_BATCH = 5000
_RUNS = 5
_FIRST_ID = 10**12
_APART = timedelta(seconds=4)  # so that a day holds over 20,000 messages


async def operations(bench: Bench) -> dict[str, Any]:
    with bench.copy() as settings, open_postgres(settings) as postgres:
        async with simulate(postgres.url, settings, bench.embedder) as sim:
            guild = sim.create_guild()
            channel = guild.create_text_channel("crowd")
            role = guild.create_role("admins", permissions=discord.Permissions(manage_guild=True))
            member = guild.add_member(sim.create_user("ana"), roles=[role])
            await sim.settle()
            threads = await _fill(bench, sim.library, guild.id, channel.id)
            subjects = catalogue.Subjects.of(bench)
            rows = await _time("Slash command", catalogue.slash(subjects, member, channel))
        async with bench.library(settings) as library:
            added = await _added_by(bench, library, threads)
            scope = await library.reader.everything()
            rows += await _time("Library", catalogue.reads(subjects, library, scope))
            rows += await _time("Tool", catalogue.tool_calls(subjects, library, scope))
            commands = catalogue.commands(subjects, settings)
            rows += await _time("Command line", commands, runs=1)
            rows += await _time("Library", catalogue.writes(subjects, library, scope), runs=1)
    return {"members": MEMBERS, "threads": THREADS, "added_ms": added, "rows": rows}


async def _fill(bench: Bench, library: Library, server_id: int, channel_id: int) -> frozenset[int]:
    """One message from each member. Each thread gets one, and the channel the rest."""
    threads = range(_FIRST_ID, _FIRST_ID + THREADS)
    await library.writer.put_channels(
        Channel(each, server_id, f"thread {each - _FIRST_ID}", ChannelKind.THREAD, channel_id)
        for each in threads
    )
    texts, now = bench.corpus.texts(MEMBERS), library.clock()
    for first in range(0, MEMBERS, _BATCH):
        await library.writer.put_messages(
            Message(
                _FIRST_ID + at,
                threads[at] if at < THREADS else channel_id,
                Author(_FIRST_ID + at, f"Member {at}", f"member{at}"),
                texts[at],
                now - (MEMBERS - at) * _APART,
                seen_at=now,
            )
            for at in range(first, first + _BATCH)
        )
    await library.sync()
    await library.database.execute("VACUUM (ANALYZE)")  # as autovacuum soon would
    return frozenset(threads)


async def _added_by(bench: Bench, library: Library, threads: frozenset[int]) -> dict[str, float]:
    """The median of what the threads add to each question's search, in each scope."""
    added = {}
    for share in SHARES:
        reach = reach_of(bench.corpus, share)
        wider = replace(reach.scope, channel_ids=reach.scope.channel_ids | threads)
        scopes, questions = {"plain": reach.scope, "wider": wider}, bench.questions[:100]
        for scope in scopes.values():
            await ours.rehearse(library, scope, questions)
        calls = {name: partial(ours.search, library, scope) for name, scope in scopes.items()}
        with ours.sealed(bench.embedder):
            times = await interleaved(calls, questions)
        added[reach.label] = median(map(float.__sub__, times["wider"], times["plain"]))
    return added


async def _time(
    through: str, calls: Mapping[str, Callable[[], Awaitable[object]]], runs: int = _RUNS
) -> list[dict[str, Any]]:
    rows = []
    for name, call in calls.items():
        times = [await timed(call()) for _ in range(runs)]
        rows.append({"through": through, "name": name, "ms": median(times), "worst_ms": max(times)})
    return rows

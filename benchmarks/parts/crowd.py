"""Every operation, small and large, on the corpus and one more server that is very crowded."""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from statistics import median
from typing import Any

from discord import Permissions

from benchmarks import catalogue
from benchmarks.bench import Bench
from benchmarks.commands import command_line, slash
from benchmarks.operation import time_all
from benchmarks.stand_in import stand_in
from benchmarks.subjects import CHANNEL, FIRST_ID, MEMBERS, ONE_MEMBER, THREADS, Subjects, member
from benchmarks.systems import ours
from benchmarks.timing import interleaved
from benchmarks.workload import SHARES, reach_of
from bot.config.settings import Settings
from bot.runtime.memory import freeze_start_up
from bot.runtime.opening import open_postgres
from searchlib import Channel, ChannelKind, Library, Message
from tests.fakes.discord_sim import simulate
from tests.fakes.gemini import FakeGemini

_BATCH = 5000
_REQUESTS = 1000  # an hour, for the one member who makes them all
_MENTION_EVERY = 100
_APART = timedelta(seconds=4)  # so that a day holds over 20,000 messages


async def operations(bench: Bench) -> dict[str, Any]:
    of = Subjects.of(bench)
    with bench.copy() as settings, bench.scratch() as empty, open_postgres(settings) as postgres:
        async with FakeGemini() as model:
            model.always(stand_in(of.phrasings))
            folders = {"data_dir": settings.data_dir, "cache_dir": settings.cache_dir}
            with_model = Settings(**folders, **model.settings, requests_per_hour=_REQUESTS)
            async with simulate(postgres.url, with_model, bench.embedder) as sim:
                guild = sim.create_guild()
                channel = guild.create_text_channel(CHANNEL)
                role = guild.create_role("admin", permissions=Permissions(manage_guild=True))
                admin = guild.add_member(sim.create_user("ana"), roles=[role])
                await sim.settle()
                # Seen after the bot connected, or the gate would find that Discord lacks them.
                sim.backend.advance_clock(60)
                freeze_start_up()  # as `backscroll run` does
                threads = await _fill(bench, of, sim.library, guild.id, channel.id)
                rows = await time_all("Slash command", slash(of, admin, channel))
            async with bench.library(settings) as library:
                added = await _added_by(bench, library, threads)
                scope = await library.reader.everything()
                rows += await time_all("Library", catalogue.reads(of, library, scope))
                rows += await time_all("Tool", catalogue.tool_calls(of, library, scope))
                commands = command_line(of, settings, empty, model.settings)
                rows += await time_all("Command line", commands)
                rows += await time_all("Library", catalogue.writes(of, library, scope))
    return {"members": MEMBERS, "threads": THREADS, "added_ms": added, "rows": rows}


async def _fill(
    bench: Bench, of: Subjects, library: Library, server_id: int, channel_id: int
) -> frozenset[int]:
    """One message from each member. Each thread gets one, and the channel the rest."""
    threads, now = range(FIRST_ID, FIRST_ID + THREADS), library.clock()
    await library.writer.put_channels(
        Channel(
            each,
            server_id,
            f"thread {each - FIRST_ID}",
            ChannelKind.THREAD,
            channel_id,
            seen_at=now,
        )
        for each in threads
    )
    texts = bench.corpus.texts(MEMBERS)
    texts[-1] = of.phrasings[0]  # or `/search` would rightly find nothing
    texts[ONE_MEMBER.id - FIRST_ID] = of.common
    for first in range(0, MEMBERS, _BATCH):
        await library.writer.put_messages(
            Message(
                FIRST_ID + at,
                threads[at] if at < THREADS else channel_id,
                member(at),
                texts[at],
                now - (MEMBERS - at) * _APART,
                mentions=() if at % _MENTION_EVERY else (ONE_MEMBER.id,),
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

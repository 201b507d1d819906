"""Backscroll beside the two peers: the time of a search, throughput, and the time to build."""

import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

from benchmarks.bench import RECALL_QUESTIONS, Bench
from benchmarks.corpus import Truth, recall
from benchmarks.systems import lance, ours, postgres
from benchmarks.systems.peer import Peer
from benchmarks.timing import Call, in_flight, interleaved, percentiles, timed
from benchmarks.workload import SHARES, Question, Reach, draw_questions, reach_of
from bot.errors import UserError
from bot.storage.postgres.keeper import try_exclusive
from searchlib import Filters, Library, open_library

IN_FLIGHT = 8
_TUNING_QUESTIONS = 20
_BUILDS = 5  # a build is short enough to fall wholly in one of a shared machine's slow spells
_ROUND = 50  # questions that one system gets before the next has its turn at throughput


async def headline(bench: Bench) -> dict[str, Any]:
    async with bench.library() as library, _peers(bench) as peers:
        return await _compare(bench, library, peers, SHARES[0], phrasings=5)


async def variants(bench: Bench) -> dict[str, Any]:
    cases = [(SHARES[1], 5), (SHARES[2], 5), (SHARES[0], 1)]
    async with bench.library() as library, _peers(bench) as peers:
        return {
            "cases": [await _compare(bench, library, peers, *case) for case in cases],
            "searches_a_second": await _throughput(bench, library, peers),
        }


async def build(bench: Bench) -> dict[str, Any]:
    """Seconds from stored messages and vectors to a searchable index."""
    async with _peers(bench) as peers:
        seconds = {name: peer.record["build_seconds"] for name, peer in peers.items()}
    times = []
    async with bench.library() as library:
        for _ in range(_BUILDS):
            with bench.scratch() as scratch:
                async with open_library(library.database.url, scratch.data_dir) as fresh:
                    times.append(await timed(fresh.sync()) / 1000)
    return {"backscroll": median(times), **seconds}


@asynccontextmanager
async def _peers(bench: Bench) -> AsyncIterator[dict[str, Peer]]:
    with _peers_folder(bench) as folder:
        async with postgres.open_peer(folder / "postgres", bench.settings.cache_dir) as first:
            peers = {"postgres": first, "lancedb": await lance.open_peer(folder / "lancedb")}
            for peer in peers.values():
                await peer.prepare(bench.corpus)
            yield peers


def discard_peers(bench: Bench) -> None:
    with _peers_folder(bench) as folder:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _peers_folder(bench: Bench) -> Iterator[Path]:
    with (bench.corpus.folder / "peers.lock").open("ab") as lock:
        if not try_exclusive(lock):
            raise UserError("Another run is using the peers. Wait for it to end.")
        yield bench.corpus.folder / "peers"


async def _ready(
    bench: Bench, library: Library, peers: dict[str, Peer], reach: Reach, questions: list[Question]
) -> dict[str, Call[Question]]:
    """Each system's search in this scope, tuned, after one untimed pass over the questions."""
    if untuned := [each for each in peers.values() if reach.label not in each.record["settings"]]:
        others = await draw_questions(bench.corpus, bench.embedder, "tuning", _TUNING_QUESTIONS)
        for peer in untuned:
            await peer.tune(bench.corpus, reach, others)
    searches = {name: partial(peer.search, reach) for name, peer in peers.items()}
    await ours.rehearse(library, reach.scope, questions)
    await interleaved(searches, questions)
    return {"backscroll": partial(ours.search, library, reach.scope), **searches}


async def _compare(
    bench: Bench, library: Library, peers: dict[str, Peer], share: float, phrasings: int
) -> dict[str, Any]:
    reach = reach_of(bench.corpus, share)
    questions = [each.first(phrasings) for each in bench.questions]
    searches = await _ready(bench, library, peers, reach, questions)
    counts: dict[str, list[int]] = {name: [] for name in searches}

    async def counted(name: str, question: Question) -> None:
        counts[name].append(len(await searches[name](question)))

    with ours.sealed(bench.embedder):
        times = await interleaved({name: partial(counted, name) for name in searches}, questions)
    recalls = await _recalls(bench, library, peers, reach, questions[:RECALL_QUESTIONS])
    systems = {
        name: {**percentiles(times[name]), "recall": recalls[name], "results": mean(counts[name])}
        for name in searches
    }
    for name, peer in peers.items():
        chosen = peer.record["settings"][reach.label]
        systems[name]["settings"] = {leg: chosen[leg] for leg in ("text", "semantic")}
    return {
        "scope": reach.label,
        "share": reach.share,
        "channels": len(reach.scope.channel_ids),
        "phrasings": phrasings,
        "systems": systems,
    }


async def _recalls(
    bench: Bench, library: Library, peers: dict[str, Peer], reach: Reach, questions: list[Question]
) -> dict[str, float]:
    batches = [each.vectors for each in questions]
    truth = Truth(bench.corpus, np.concatenate(batches)).nearest(reach.scope, Filters())
    lists = {
        name: [ids for each in batches for ids in await peer.nearest(reach, each)]
        for name, peer in peers.items()
    }
    lists["backscroll"] = [
        ids for each in batches for ids in ours.nearest(library, reach.scope, Filters(), each)
    ]
    return {name: recall(truth, found) for name, found in lists.items()}


async def _throughput(bench: Bench, library: Library, peers: dict[str, Peer]) -> dict[str, float]:
    questions = bench.questions
    searches = await _ready(bench, library, peers, reach_of(bench.corpus, SHARES[0]), questions)
    rounds = [questions[at : at + _ROUND] for at in range(0, len(questions), _ROUND)]
    calls = {name: partial(in_flight, each, count=IN_FLIGHT) for name, each in searches.items()}
    with ours.sealed(bench.embedder):
        times = await interleaved(calls, rounds)
    return {name: len(questions) * 1000 / sum(each) for name, each in times.items()}

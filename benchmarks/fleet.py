"""Measure where dividing a search starts to pay, with a real broker and real nodes on loopback.

python -m benchmarks.fleet --data-dir FOLDER

The folder must be wholly embedded, and is only read: each node gets a copy of its index.
"""

import argparse
import asyncio
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

import numpy as np

from benchmarks.bench import prepare
from benchmarks.systems import ours
from benchmarks.timing import timed
from benchmarks.workload import Question, reach_of
from bot.config.settings import Settings
from bot.runtime.logs import configure_logs
from searchlib import Library, Mode, Query, Scope, SearchResponse
from searchlib.embeddings.provider import normalised
from searchlib.fleet import shards
from searchlib.fleet.asker import Asker, dividing
from searchlib.fleet.roster import assign
from searchlib.fleet.wire import Problem, Task
from searchlib.index.codes import Codes
from searchlib.index.columns import Columns
from searchlib.index.vectors import VectorTable, quantised
from searchlib.index.view import View
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.outcome import LOCAL
from tests.searchlib.fleet.processes import NatsServer, NodeProcess, nats_program

NODES = (1, 2, 3, 4)  # the asker included
LEGS = ("text", "semantic")
_REPEATS = 7  # the quickest of these is one that no other process held up
Scan = tuple[FilteredIndex, Task]


def row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells), "|")


def table(*headings: object) -> None:
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


async def answers(
    library: Library, scope: Scope, questions: Sequence[Question], mode: Mode, nodes: int
) -> list[SearchResponse]:
    """An answer to each question, to which every node contributed."""
    found = []
    for question in questions:
        query = Query(
            question.phrasings, mode, limit=ours.RESULTS, max_limit=200, context=0, question=False
        )
        async with asyncio.timeout(120):
            while True:
                answer = await library.search(scope, query)
                if sum(node.answered for node in answer.coverage.nodes) == nodes:
                    break
                await asyncio.sleep(0.2)
        found.append(answer)
    return found


def overlap(one: SearchResponse, many: SearchResponse) -> float:
    wanted = {hit.message.id for hit in one.hits}
    return sum(hit.message.id in wanted for hit in many.hits) / len(wanted)


def record_scans(asker: Asker) -> list[Scan]:
    scans, request = [], asker.request

    def recorded(index: FilteredIndex, assignment: dict[str, range], task: Task) -> bytes:
        scans.append((index, task))
        return request(index, assignment, task)

    asker.request = recorded
    return scans


def scan_ms(scans: Sequence[Scan], nodes: int) -> float:
    """Processor time for the first of this many ranges."""
    buckets = assign(map(str, range(nodes)))["0"]
    times = []
    for index, task in (scans[0], *scans):
        started = time.thread_time()
        shards.scan(index, buckets, task)
        times.append((time.thread_time() - started) * 1000)
    return median(times[1:])


async def round_trip_ms(asker: Asker, node_id: str, scans: Sequence[Scan]) -> float:
    """How much longer a half takes through a peer than at home, with the merging that follows."""
    assignment = assign([LOCAL, node_id])

    async def away(index: FilteredIndex, task: Task) -> None:
        share = await asker.ask(node_id, index, asker.request(index, assignment, task))
        assert not isinstance(share, Problem), share
        merge = shards.text_of if task.plans else shards.nearest_of
        merge(index, [share, share], task.options.depth)

    async def home(index: FilteredIndex, task: Task) -> None:
        await asker.executor.run(shards.scan, index, assignment[node_id], task)

    async def quickest(work: Callable[..., Awaitable[None]], scan: Scan) -> float:
        return min([await timed(work(*scan)) for _ in range(_REPEATS)])

    return median([await quickest(away, scan) - await quickest(home, scan) for scan in scans])


def enlarged(view: View, times: int, folder: Path) -> View:
    """The view with several vectors for each, all but the first moved by noise of length .5."""
    folder.mkdir()
    columns, vectors, chance = Columns(folder, {}), view.vectors, np.random.default_rng(0)
    for rows in np.array_split(np.flatnonzero(vectors.alive), len(vectors) // 5000 + 1):
        noise = chance.standard_normal((len(rows), times, vectors.width), np.float32)
        noise[:, 0] = 0
        copies = normalised(vectors.floats(rows)[:, None] + 0.5 * normalised(noise))
        values, scales = quantised(copies.reshape(-1, vectors.width))
        owners, starts = vectors.owner[rows].repeat(times), vectors.start[rows].repeat(times)
        columns.extend(owner=owners, start=starts, scale=scales, vector=values)
    larger = VectorTable(columns, vectors.width)
    return replace(view, vectors=larger, codes=Codes.trained(larger))


def report_scans(by_leg: dict[str, list[Scan]], views: dict[int, View], trips: float) -> None:
    """What dividing saves in vectors grows with the corpus, and what it costs hardly does."""
    table("Scan", "Whole, ms", *(f"1/{nodes}" for nodes in NODES[1:]), "Pays from, on 2 nodes")
    text = [scan_ms(by_leg["text"], nodes) for nodes in NODES]
    row(f"{min(views):,} texts", *text, "")
    spent = trips + text[1] - text[0]
    for size, view in views.items():
        scans = [(replace(index, view=view), task) for index, task in by_leg["semantic"]]
        costs = [scan_ms(scans, nodes) for nodes in NODES]
        saved = costs[0] - costs[1]
        floor = f"{round(size * spent / saved, -5):,.0f}" if saved > 0 else "never"
        row(f"{size:,} vectors: {view.first_stage}", *costs, floor)


async def measure(data_dir: Path, count: int, times: int, scratch: Path, stack: ExitStack) -> None:
    settings = Settings(data_dir=data_dir)
    bench = await prepare(
        None, settings, settings.cache_dir / "bench" / "fleet", seed=1, count=count
    )
    scope, questions = reach_of(bench.corpus, 0.9).scope, bench.questions
    server = NatsServer(scratch / "nats", nats_program(), "")
    await server.start()
    stack.callback(server.kill)

    async with bench.library() as library, dividing(library, server.broker, 0) as asker:
        view = library.follower.view
        messages = view.messages.count
        print(f"{messages:,} messages, {count} questions of five phrasings, 90% in scope")
        own = {"nats_url": server.url, "database_url": library.database.url}
        await answers(library, scope, questions, Mode.HYBRID, 1)  # computes the queries' vectors
        table("Nodes", "Keyword identical", "Hybrid overlap", "Hybrid p50, ms", "Asker's CPU, ms")
        for nodes in NODES:
            if nodes > 1:
                node = NodeProcess(scratch / str(nodes), own | {"embeddings_enabled": False})
                shutil.copytree(data_dir / "index", node.folder / "index")
                node.start()
                stack.callback(node.kill)
            keyword = await answers(library, scope, questions, Mode.KEYWORD, nodes)
            await answers(library, scope, questions[:2], Mode.HYBRID, nodes)
            if nodes == 2:
                scans = record_scans(asker)
            started = time.process_time()
            hybrid = await answers(library, scope, questions, Mode.HYBRID, nodes)
            cpu = (time.process_time() - started) * 1000 / count
            if nodes == 1:
                keyword_alone, hybrid_alone = keyword, hybrid
            if nodes == 2:
                del asker.request
                by_leg = {leg: [each for each in scans if each[1].leg == leg] for leg in LEGS}
                trips = {leg: await round_trip_ms(asker, node.id, by_leg[leg]) for leg in LEGS}
            same = sum(a.hits == b.hits for a, b in zip(keyword_alone, keyword, strict=True))
            shared = fmean(map(overlap, hybrid_alone, hybrid))
            took = median(answer.took_ms for answer in hybrid)
            row(nodes, f"{same} of {count}", f"{shared:.2%}", took, cpu)

        table("Failure", "Next search, ms", "The one after, ms", "Complete")
        query = Query(questions[0].phrasings)
        for name, fail in (("Frozen peer", node.freeze), ("Stopped broker", server.kill)):
            fail()
            first, second = [await library.search(scope, query) for _ in range(2)]
            complete = first.coverage.complete and second.coverage.complete
            row(name, first.took_ms, second.took_ms, complete)

    print(f"\nA round trip adds {trips['text']:.2f} ms to the text leg", end=" ")
    print(f"and {trips['semantic']:.2f} ms to the semantic leg.")
    views = {messages: view}
    if times > 1:
        views[messages * times] = enlarged(view, times, scratch / "larger")
    report_scans(by_leg, views, sum(trips.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--queries", type=int, default=40)
    parser.add_argument(
        "--times", type=int, default=4, help="also scan this many times the vectors; 1 skips that"
    )
    options = parser.parse_args()
    configure_logs("error")
    with tempfile.TemporaryDirectory(prefix="fleet-") as scratch, ExitStack() as stack:
        asyncio.run(measure(options.data_dir, options.queries, options.times, Path(scratch), stack))


if __name__ == "__main__":
    main()

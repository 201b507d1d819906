"""Each target beside the figure that was measured for it."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.results import PEERS, Results, ratio

NAMES = {"backscroll": "Backscroll", "postgres": "Postgres alone", "lancedb": "LanceDB"}


@dataclass(frozen=True)
class Target:
    work: str
    figure: float
    unit: str
    least: float | None = None
    most: float | None = None

    @property
    def met(self) -> bool:
        return self.figure <= self.most if self.least is None else self.figure >= self.least


def case_name(case: Results) -> str:
    phrasings = "1 phrasing" if case["phrasings"] == 1 else f"{case['phrasings']} phrasings"
    return f"{phrasings}, {case['scope']} in scope"


def targets(results: Results) -> Iterator[Target]:
    parts = results["parts"]
    if case := parts.get("headline"):
        for peer, least in zip(PEERS, (5, 3), strict=True):
            work = f"{case_name(case)}, against {NAMES[peer]}"
            yield Target(work, ratio(case, peer), "× faster", least)
    if part := parts.get("variants"):
        for case in part["cases"]:
            lead = min(ratio(case, peer) for peer in PEERS)
            yield Target(f"{case_name(case)}, against the better peer", lead, "× faster", 2)
        rates = part["searches_a_second"]
        lead = rates["backscroll"] / max(rates[peer] for peer in PEERS)
        yield Target("8 searches in flight, against the better peer", lead, "× faster", 2)
    if "recall" in parts:
        yield Target("Semantic Recall@50, the lowest", results["recall"], "", 0.98)
    if part := parts.get("build"):
        lead = part["postgres"] / part["backscroll"]
        yield Target("Building the index, against Postgres alone", lead, "× faster", 10)
    if part := parts.get("imports"):
        rate = part["corpus"]["messages_a_second"]
        yield Target("Importing, until findable", rate, " messages/s", 10_000)
        small, large = part["files"]
        growth = large["peak_bytes"] / small["peak_bytes"]
        yield Target("Import's memory, for a file 4 times as large", growth, "×", most=1.25)
    if part := parts.get("memory"):
        held = part["private_bytes_a_message"]
        yield Target("The index's private memory", held, " bytes a message", most=150)
    if part := parts.get("start"):
        for state in ("running", "stopped"):
            work = f"`backscroll search` from start to end, Postgres {state}"
            yield Target(work, part[f"postgres_{state}_seconds"], " s", most=2)
    if part := parts.get("busy"):
        slowed = part["busy"]["p95_ms"] / part["idle"]["p95_ms"]
        yield Target("p95 while importing and embedding", slowed, "× idle", most=3)
        stall = part["busy"]["stall_ms"]
        yield Target("The event loop's longest stall meanwhile", stall, " ms", most=100)
    yield from _at_scale(parts)


def _at_scale(parts: Results) -> Iterator[Target]:
    if part := parts.get("scale"):
        once, tenfold = part["sizes"]
        p95 = tenfold["one_phrasing"]["p95_ms"]
        yield Target("Ten times the corpus: one phrasing's p95", p95, " ms", most=50)
        growths = {
            "five phrasings' p95": tenfold["five_phrasings"]["p95_ms"]
            / once["five_phrasings"]["p95_ms"],
            "time to build": tenfold["build_seconds"] / once["build_seconds"],
            "private memory": tenfold["private_bytes"] / once["private_bytes"],
        }
        for name, growth in growths.items():
            yield Target(f"Ten times the corpus: {name}", growth, "×", most=10)
    if part := parts.get("dimensions"):
        for count, most in (("1", 1.84), ("8", 5.48)):
            work = f"{part['width']:,} dimensions, {count} in flight, at p95"
            figure = part["microseconds_a_vector"][count]
            yield Target(work, figure, " µs a vector", most=most)
    if part := parts.get("operations"):
        work = f"What {part['threads']:,} more threads in scope add"
        yield Target(work, max(part["added_ms"].values()), " ms", most=5)

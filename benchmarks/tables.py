"""The figures as Markdown tables. A table is empty where its part has not been run."""

from collections.abc import Iterable, Sequence

from benchmarks.results import PEERS, Results, cases
from benchmarks.targets import NAMES, case_name, targets

_MB = 1e6


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}".rstrip(".")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return number(value)
        return f"{value:,}" if isinstance(value, int) else str(value)

    if not (rows := list(rows)):
        return ""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def setting(results: Results) -> str:
    machine, corpus = results["machine"], results["corpus"]
    versions = ", ".join(f"{name} {each}" for name, each in machine["versions"].items())
    runs = {(each["run"]["questions"], each["run"]["seed"]) for each in results["parts"].values()}
    drawn = "; ".join(f"{count} questions drawn by seed {seed}" for count, seed in sorted(runs))
    return (
        f"{machine['cores']} cores ({machine['cpu']}) and {machine['memory_gb']} GB; "
        f"{versions}. {corpus['messages']:,} messages and {corpus['vectors']:,} vectors of "
        f"{corpus['width']} dimensions ({corpus['model']}); {drawn}."
    )


def summary(results: Results) -> str:
    return table(
        ["Work", "Measured", "Target", "Met"],
        (
            [
                each.work,
                f"{number(each.figure)}{each.unit}",
                f"≤ {each.most:,}" if each.least is None else f"≥ {each.least:,}",
                "yes" if each.met else "**no**",
            ]
            for each in targets(results)
        ),
    )


def searches(results: Results) -> str:
    return table(
        ["Search", "System", "p50 ms", "p95 ms", "Recall@50", "Results", "Chosen settings"],
        (
            [
                case_name(case) if name == "backscroll" else "",
                NAMES[name],
                each["p50_ms"],
                each["p95_ms"],
                f"{each['recall']:.3f}",
                round(each["results"]),
                _settings(each.get("settings", {})),
            ]
            for case in cases(results["parts"])
            for name, each in case["systems"].items()
        ),
    )


def _settings(legs: Results) -> str:
    def words(chosen: Results) -> str:
        return ", ".join(
            key if value is True else f"{key} {value}" for key, value in chosen.items() if value
        )

    return "; ".join(f"{leg}: {words(chosen)}" for leg, chosen in legs.items())


def capacity(results: Results) -> str:
    parts, systems = results["parts"], ("backscroll", *PEERS)
    rows = {
        "Searches a second, 8 in flight": parts.get("variants", {}).get("searches_a_second"),
        "Seconds to build": parts.get("build"),
    }
    return table(
        ["", *map(NAMES.get, systems)],
        ([name, *map(row.get, systems)] for name, row in rows.items() if row),
    )


def recall(results: Results) -> str:
    found = results["parts"].get("recall", {}).get("cases", [])
    scopes = list(dict.fromkeys(each["scope"] for each in found))
    cells = {(each["filter"], each["scope"]): f"{each['recall']:.3f}" for each in found}
    return table(
        ["Filter", *scopes],
        (
            [name, *(cells.get((name, scope), "") for scope in scopes)]
            for name in dict.fromkeys(each["filter"] for each in found)
        ),
    )


def imports(results: Results) -> str:
    if not (part := results["parts"].get("imports")):
        return ""
    runs = {"The corpus": part["corpus"]}
    runs |= {f"One file of {each['file_bytes'] / _MB:.0f} MB": each for each in part["files"]}
    return table(
        ["Import", "Messages", "Messages a second", "Peak private MB"],
        (
            [name, each["messages"], each["messages_a_second"], each["peak_bytes"] / _MB]
            for name, each in runs.items()
        ),
    )


def busy(results: Results) -> str:
    if not (part := results["parts"].get("busy")):
        return ""
    work = f"While {part['imported']:,} messages are imported and {part['embedded']:,} embedded"
    return table(
        ["", "Searches", "p50 ms", "p95 ms", "Longest stall, ms"],
        (
            [name, each["searches"], each["p50_ms"], each["p95_ms"], each["stall_ms"]]
            for name, each in {"Idle": part["idle"], work: part["busy"]}.items()
        ),
    )


def scale(results: Results) -> str:
    def times(of: Results) -> str:
        return f"{number(of['p50_ms'])}, {number(of['p95_ms'])}"

    return table(
        [
            "Messages",
            "1 phrasing, p50 and p95 ms",
            "5 phrasings",
            "Recall@50",
            "Seconds to build",
            "Private MB",
            "First stage",
            "Its ms, 1 and 5 phrasings",
            "A scan's",
        ],
        (
            [
                each["messages"],
                times(each["one_phrasing"]),
                times(each["five_phrasings"]),
                f"{each['recall']:.3f}",
                each["build_seconds"],
                each["private_bytes"] / _MB,
                each["first_stage"],
                *(", ".join(map(number, each["first_stage_ms"][of])) for of in ("in_use", "scan")),
            ]
            for each in results["parts"].get("scale", {}).get("sizes", [])
        ),
    )


def operations(results: Results) -> str:
    rows = results["parts"].get("operations", {}).get("rows", [])
    return table(
        ["Through", "Operation", "Median ms", "Slowest ms"],
        ([each["through"], each["name"], each["ms"], each["worst_ms"]] for each in rows),
    )


# By the name of the place that each fills in the page.
SECTIONS = {
    each.__name__: each
    for each in (setting, searches, capacity, recall, imports, busy, scale, operations, summary)
}

"""Measure Backscroll on a folder of exports, beside Postgres alone and LanceDB."""

import argparse
import asyncio
import hashlib
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

from benchmarks import report, results
from benchmarks.bench import prepare
from benchmarks.parts.comparison import discard_peers
from benchmarks.processes import backscroll
from bot.config.settings import Settings
from bot.errors import UserError
from bot.runtime.logs import configure_logs
from searchlib import SearchError

# Each part's name is also that of its function in this module of benchmarks.parts.
PARTS = {
    "headline": "comparison",
    "variants": "comparison",
    "build": "comparison",
    "recall": "accuracy",
    "memory": "footprint",
    "start": "footprint",
    "imports": "ingestion",
    "busy": "ingestion",
    "dimensions": "high_width",
    "operations": "crowd",
    "features": "scripts",
    "scale": "tenfold",
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("corpus", type=_folder, nargs="?", help="a folder of DiscordChatExporter JSON files")
    add("--data-dir", type=_folder, help="a data folder with the corpus imported and embedded")
    add("--only", nargs="+", choices=PARTS, metavar="PART", help=", ".join(PARTS))
    add("--seed", type=int, default=1, help="draws the questions")
    add("--queries", type=int, default=200, help="how many questions (default: 200)")
    add("--reuse-peers", action="store_true", help="keep the peers' last indexes and settings")
    add("--work-dir", type=Path, help="for what is kept between runs (default: the user's cache)")
    add("--results", type=Path, default=results.PATH, help="the file to merge the figures into")
    options = parser.parse_args()
    if not (options.corpus or options.data_dir):
        parser.error("name the corpus: make bench CORPUS=folder")
    if options.queries < 1:
        parser.error("--queries must be 1 or more")
    options.only = options.only or list(PARTS)
    if {"imports", "features"} & {*options.only} and not options.corpus:
        parser.error("`imports` and `features` read the exports: name their folder, or use --only")
    return options


def _folder(text: str) -> Path:
    if not (path := Path(text).expanduser().resolve()).is_dir():
        raise argparse.ArgumentTypeError(f"{path} is not a folder")
    return path


async def run(options: argparse.Namespace) -> None:
    name = hashlib.sha256(bytes(options.data_dir or options.corpus)).hexdigest()[:8]
    work = (options.work_dir or Settings().cache_dir / "bench").resolve() / name
    work.mkdir(parents=True, exist_ok=True)
    settings = Settings(data_dir=options.data_dir or work / "data")
    if not options.data_dir:
        _note(f"Importing and embedding into {settings.data_dir}; a later run reuses it")
        await backscroll(settings, "import", options.corpus)
        await backscroll(settings, "embed")
    bench = await prepare(options.corpus, settings, work, options.seed, options.queries)
    if not options.reuse_peers and any(PARTS[part] == "comparison" for part in options.only):
        discard_peers(bench)
    corpus = {
        "messages": len(bench.corpus),
        "vectors": len(bench.corpus.vectors),
        "width": bench.corpus.vectors.shape[1],
        "model": bench.embedder.model,
    }
    failed = []
    for part in options.only:
        _note(f"Measuring {part}")
        measure = getattr(import_module(f"benchmarks.parts.{PARTS[part]}"), part)
        try:
            figures = await measure(bench)
        except Exception as error:  # a run is long, and its other parts are still worth having
            expected = isinstance(error, UserError | SearchError)
            _note(str(error) if expected else traceback.format_exc())
            failed.append(part)
            continue
        figures["run"] = {"seed": options.seed, "questions": options.queries}
        results.merge(options.results, corpus, part, figures)
    if figures := results.read(options.results):
        report.show(figures)
    if failed:
        raise UserError(f"Not measured, so any figures for these are older: {', '.join(failed)}.")


def _note(text: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    configure_logs("warning")
    try:
        asyncio.run(run(parse()))
    except (UserError, SearchError) as error:
        sys.exit(str(error))

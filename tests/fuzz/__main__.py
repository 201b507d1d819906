"""Fuzz a parser with atheris: `python -m tests.fuzz [NAME|all] [SECONDS]`."""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path

import atheris

from tests.fuzz import HARNESSES

# Keeps each harness's corpus for its next run, and the inputs that failed.
CACHE = Path(__file__).parents[2] / ".fuzz_cache"


def fuzz(name, seconds):
    """Run one harness. libFuzzer ends the process, with status 0 if it found nothing."""
    with atheris.instrument_imports(include=["bot", "searchlib", "tools"]):
        harness = importlib.import_module(f"tests.fuzz.{name}")
    corpus = CACHE / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(harness.SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    sys.stderr.write(f"Fuzzing {name} for {seconds} s\n")
    options = [
        f"-max_total_time={seconds}",
        "-timeout=10",  # An input that takes this many seconds is a failure.
        "-verbosity=0",
        "-print_final_stats=1",
        f"-artifact_prefix={corpus}-",
    ]
    atheris.Setup([name, *options, str(corpus)], harness.check)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("name", nargs="?", default="all", choices=["all", *HARNESSES])
    parser.add_argument("seconds", nargs="?", default=60, type=int, help="for each harness")
    arguments = parser.parse_args()
    if arguments.seconds < 1:
        parser.error("seconds must be 1 or more")

    if arguments.name != "all":
        fuzz(arguments.name, arguments.seconds)
        return

    failed = []
    for name in HARNESSES:  # libFuzzer runs once in a process.
        command = [sys.executable, "-m", "tests.fuzz", name, str(arguments.seconds)]
        if subprocess.run(command, check=False).returncode != 0:
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()

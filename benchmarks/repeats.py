"""Score the matching of repeated posts, and make a forum whose posts share a template.

    backscroll helpdesk preview --channel help --json | python -m benchmarks.repeats score FORUM
    python -m benchmarks.repeats template FORUM NEW_FOLDER

FORUM holds `export/` and `repeats.jsonl`. docs/ranking.md has the figures.
"""

import json
import random
import sys
from pathlib import Path

import typer

app = typer.Typer(add_completion=False)

_TEMPLATE = """\
**Before you post**
- [{}] I have searched the existing posts and read the troubleshooting guide
- [x] I am using a supported release

**Environment**
Operating system: {}
Installed from: {}
Version: {}

**Describe the problem, and the steps to reproduce it**
{}

**Expected behaviour**
{}

**Logs, screenshots or anything else that could help**
_No response_"""
_SYSTEMS = ("Windows 10 x64", "Windows 11", "Ubuntu 22.04 LTS", "Debian 12", "macOS 14 (arm64)")
_SOURCES = ("the installer", "a package manager", "source", "the Docker image")
_EXPECTED = ("It should work.", "No error.", "See above.", "It works as documented.", "n/a")


@app.command()
def score(forum: Path) -> None:
    """Read the lines of `helpdesk preview --json` from standard input."""
    labels = _labels(forum)
    rows = [json.loads(line) for line in sys.stdin]
    repeats = [row for row in rows if row["post"] in labels]
    others = [row for row in rows if row["post"] not in labels]
    found = [row for row in repeats if labels[row["post"]].intersection(row["similar"][:3])]
    first = [row for row in repeats if labels[row["post"]].intersection(row["similar"][:1])]
    for what, count, total in [
        ("in the first three", len(found), len(labels)),
        ("confident, and in the first three", sum(row["confident"] for row in found), len(labels)),
        ("confident, and first", sum(row["confident"] for row in first), len(labels)),
        ("other posts that are confident", sum(row["confident"] for row in others), len(others)),
    ]:
        typer.echo(f"{what}: {count / total:.3f} ({count} of {total})")


@app.command()
def template(forum: Path, out: Path, others: int = 700, share: float = 0.8, seed: int = 0) -> None:
    """Copy the labelled posts and a sample of the others, a share of them inside a template."""
    labels, chance = _labels(forum), random.Random(seed)
    exports = [json.loads(path.read_bytes()) for path in sorted(forum.glob("export/*.json"))]
    posts = {export["channel"]["id"]: export for export in exports}
    labelled = set(labels).union(*labels.values())
    (out / "export").mkdir(parents=True)
    (out / "repeats.jsonl").write_bytes((forum / "repeats.jsonl").read_bytes())
    for post_id in sorted(labelled) + chance.sample(sorted(posts.keys() - labelled), others):
        first = posts[post_id]["messages"][0]
        if chance.random() < share:
            first["content"] = _TEMPLATE.format(
                chance.choice("x "),
                chance.choice(_SYSTEMS),
                chance.choice(_SOURCES),
                f"{chance.randint(7, 9)}.{chance.randint(0, 9)}.{chance.randint(0, 3)}",
                first["content"],
                chance.choice(_EXPECTED),
            )
        (out / "export" / f"{post_id}.json").write_text(json.dumps(posts[post_id]))


def _labels(forum: Path) -> dict[str, set[str]]:
    rows = map(json.loads, (forum / "repeats.jsonl").read_text().splitlines())
    return {row["post"]: set(row["relevant"]) for row in rows}


if __name__ == "__main__":
    app()

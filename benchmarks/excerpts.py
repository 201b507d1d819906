"""How much of its conversation an excerpt holds: `python -m benchmarks.excerpts FILE...`.

Each file is an export of a channel whose reply links were labelled by hand, so that a true
conversation is a connected set of links. The links are taken out, the messages are imported into
a temporary store without vectors, and the text of a message is asked as a question.
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from bot.assistant.asking import Asking
from bot.assistant.question import Question
from bot.config.environment import load_settings
from bot.config.settings import AssistantSettings
from bot.runtime.opening import open_app
from bot.runtime.services import Services, open_assistant
from searchlib import Scope

MESSAGES = 20_000  # from the start of each file
CASES = 100  # of each kind, in each file
_LEAST_WORDS = 8
_LEAST_MESSAGES = 3

Case = tuple[int, str, set[int]]  # a message, its text and its true conversation


def without_links(path: Path, folder: Path) -> tuple[int, dict[str, list[Case]]]:
    """Copy an export into the folder. Return its channel's id, and the cases by kind."""
    export = json.loads(path.read_text())
    export["messages"] = export["messages"][:MESSAGES]
    export["messageCount"] = len(export["messages"])
    roots: dict[int, int] = {}
    conversations: defaultdict[int, set[int]] = defaultdict(set)
    for message in export["messages"]:
        key, link = int(message["id"]), message.pop("reference", None)
        message["type"] = "Default"
        roots[key] = roots.get(int(link["messageId"]), key) if link else key
        conversations[roots[key]].add(key)
    (folder / path.name).write_text(json.dumps(export))

    cases: dict[str, list[Case]] = {"first": [], "later": []}
    for message in export["messages"]:
        key, text = int(message["id"]), message["content"]
        conversation = conversations[roots[key]]
        if len(text.split()) >= _LEAST_WORDS and len(conversation) >= _LEAST_MESSAGES:
            cases["first" if roots[key] == key else "later"].append((key, text, conversation))
    chance = random.Random(1)
    sampled = {kind: chance.sample(each, min(CASES, len(each))) for kind, each in cases.items()}
    return int(export["channel"]["id"]), sampled


async def measure(asking: Asking, channel_id: int, cases: list[Case]) -> str:
    """Judge the excerpt that quotes the message asked for. Having none counts as holding none."""

    async def scopes() -> Scope:
        return Scope(frozenset({channel_id}), unconfirmed=True)

    right = quoted = 0
    for key, text, conversation in cases:
        answered = await asking.ask(Question(text, "someone"), scopes)
        lines = answered.response.cited.lines
        ids = next((line.source_ids for line in lines if key in line.source_ids), ())
        right += len(conversation.intersection(ids))
        quoted += len(ids)
    return f"{len(cases)} cases, {right / len(cases):.2f} held, precision {right / quoted:.3f}"


async def main(files: list[Path], folder: Path) -> None:
    exports = folder / "exports"
    exports.mkdir()
    channels = {path.stem: without_links(path, exports) for path in files}
    os.chdir(folder)  # away from any .env, which may name a real database
    os.environ.pop("DATABASE_URL", None)
    os.environ.update(BACKSCROLL_DATA_DIR=str(folder / "data"), EMBEDDINGS_ENABLED="false")
    subprocess.run([sys.executable, "-m", "bot", "import", str(exports)], check=True)
    settings = load_settings()
    async with open_app(settings) as library, open_assistant(AssistantSettings(), library) as none:
        asking = Services(settings, library, none).asking
        await library.sync()
        for name, (channel_id, kinds) in channels.items():
            for kind, cases in kinds.items():
                print(f"{name}, by a {kind} message: {await measure(asking, channel_id, cases)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(parser.parse_args().files, Path(temporary)))

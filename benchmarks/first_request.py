"""What a model is sent for a question: `python -m benchmarks.first_request QUESTIONS.jsonl`.

Reads the data folder that the settings name, which must hold the data set. Each question is asked
in its channel, of a scripted model on a loopback port that answers at once or, with `--searches`,
after one search for the question. Characters are those of the requests' whole JSON bodies.
"""

import argparse
import asyncio
import json
import random
from pathlib import Path
from statistics import fmean

from bot.assistant.question import Question
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.options.names import find_channel
from bot.runtime.opening import open_app
from bot.runtime.services import Services, open_assistant
from searchlib import Scope
from tests.fakes.chat import Calls
from tests.fakes.openai import FakeOpenAI


async def ask(library, asking, model, line, searches):
    """Return whether the model was shown an evidence message, its requests and their characters."""
    channel_id = await find_channel(
        library.reader, await library.reader.everything(), line["channel"]
    )

    async def scopes():
        return Scope(frozenset({channel_id}), unconfirmed=True)

    def reply(request):
        if searches and not request.results and not request.last:
            return Calls(("search_messages", {"phrasings": [line["query"]]}))
        return "An answer."

    model.always(reply)
    model.requests.clear()
    response = (await asking.ask(Question(line["query"], "Ada"), scopes)).response
    shown = not response.failure and any(
        int(each) in response.basis.messages for each in line["relevant"]
    )
    sizes = [len(json.dumps(each.raw, ensure_ascii=False)) for each in model.requests]
    return shown, len(sizes), sum(sizes)


async def measure(lines, contexts, searches):
    print(f"{'Context':>8} {'Questions':>10} {'Evidence':>9} {'Requests':>9} {'Characters':>11}")
    async with open_app(load_settings()) as library, FakeOpenAI() as model:
        await library.sync()
        for tokens in contexts:
            chosen = model.settings | {"chat_context_tokens": tokens}
            settings = Settings(**chosen)
            async with open_assistant(settings, library) as assistant:
                asking = Services(settings, library, assistant).asking
                rows = [await ask(library, asking, model, line, searches) for line in lines]
            shown, requests, chars = map(fmean, zip(*rows, strict=True))
            print(f"{tokens:8} {len(rows):10} {shown:9.3f} {requests:9.2f} {chars:11,.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition(":")[0])
    parser.add_argument("questions", type=Path)
    parser.add_argument("--context", type=int, nargs="+", default=[128_000, 4096], help="tokens")
    parser.add_argument("--searches", action="store_true")
    parser.add_argument("--sample", type=int, help="only so many questions, chosen at random")
    arguments = parser.parse_args()
    lines = [json.loads(line) for line in arguments.questions.read_text().splitlines()]
    if arguments.sample:
        lines = random.Random(1).sample(lines, arguments.sample)
    asyncio.run(measure(lines, arguments.context, arguments.searches))


if __name__ == "__main__":
    main()

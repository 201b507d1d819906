"""How many characters the tools send to a model for each character of message text.

    python benchmarks/compactness.py [--samples N] [--seed N]

Reads the data folder that the settings name, and changes nothing in it. Each sample is a random
stored message: its first words are searched for, its context is read, and the day after it is
listed, in its channel and across the server. Every call has its default size and a fresh set of
handles. A result is counted as it stands in the request's JSON, with quotes and escapes; the text
is that of the messages in it, as cut, without names or times.
"""

import argparse
import asyncio
import json
import random
import sys
from collections import defaultdict
from datetime import timedelta

from bot.config.environment import load_settings
from bot.runtime.opening import open_app
from tools.profiles import QUESTION, SUMMARY
from tools.sources import Sources
from tools.toolbox import Toolbox

TARGET = 1.5


def calls(message):
    words = " ".join(message.text.split()[:8]).encode()[:300].decode(errors="ignore")
    day = {
        "after": message.sent_at.isoformat(),
        "before": (message.sent_at + timedelta(days=1)).isoformat(),
    }
    in_channel = day | {"channel": str(message.channel_id)}
    yield "search_messages", "search_messages", {"phrasings": [words]}
    yield "get_message_context", "get_message_context", {"message": str(message.id)}
    yield "list_messages, one channel", "list_messages", in_channel
    yield "list_messages, all channels", "list_messages", day


async def measure(samples, seed):
    settings = load_settings()
    totals = defaultdict(lambda: [0, 0, 0, 0])  # calls, messages, text, sent
    async with open_app(settings) as library:
        await library.sync()
        scope = await library.reader.everything()
        [(ids,)] = await library.database.rows(
            "SELECT ARRAY(SELECT id FROM messages WHERE NOT bot ORDER BY id)"
        )
        chosen = random.Random(seed).sample(ids, min(samples, len(ids)))
        for message in await library.reader.messages(scope, chosen):
            for profile_name, profile in (("question", QUESTION), ("summary", SUMMARY)):
                for label, tool, arguments in calls(message):
                    sources = Sources()
                    toolbox = Toolbox(library, scope, profile, sources, settings.zone)
                    output = await toolbox.call(tool, arguments)
                    if output.error:
                        sys.exit(f"{tool} failed: {output.text}")
                    total = totals[profile_name, label]
                    total[0] += 1
                    total[1] += len(sources.shown.messages)
                    total[2] += sum(len(each.text) for each in sources)
                    total[3] += len(json.dumps(output.text, ensure_ascii=False))
    return totals


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    totals = asyncio.run(measure(arguments.samples, arguments.seed))
    if not totals:
        sys.exit("Nothing is stored. Run `backscroll import PATH` first.")
    print(f"{'profile':9} {'tool':28} {'calls':>6} {'messages':>9} {'mean text':>10} {'ratio':>6}")
    for (profile, label), (count, messages, text, sent) in totals.items():
        mean, ratio = text / max(messages, 1), sent / max(text, 1)
        print(f"{profile:9} {label:28} {count:6} {messages:9} {mean:10.0f} {ratio:6.2f}")
    if any(sent > TARGET * text for _, _, text, sent in totals.values()):
        sys.exit(f"A ratio is above {TARGET}.")


if __name__ == "__main__":
    main()

"""A summary of many messages: how long does it take, what does it send, and is all of it read?

    python -m benchmarks.summary EXPORT... [--messages 20000] [--latency 0]

It imports the DiscordChatExporter files or folders into a temporary store and summarises the
period that holds their newest messages. The model is the real Gemini client talking to a loopback
fake, which writes as many notes as it is allowed. So the figures are the bot's own share of the
work, and say nothing of the summary's quality.
"""

import argparse
import asyncio
import re
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from benchmarks.stand_in import NOTE, stand_in
from bot.assistant.budget import Payer
from bot.assistant.summaries.reading import Brief
from bot.config.settings import Settings
from bot.errors import UserError
from bot.mirror.exports.loader import Loader
from bot.options.times import Period
from bot.runtime.opening import open_app
from bot.runtime.services import Services, open_assistant
from searchlib import system_clock
from tests.fakes.gemini import FakeGemini

MESSAGE_LINE = re.compile(r"^m\d+ ", re.MULTILINE)


async def newest(library, count):
    """The period of the newest messages, and how many messages and channels it holds."""
    [(start, end)] = await library.database.rows(
        "SELECT min(sent_at), max(sent_at) FROM "
        "(SELECT sent_at FROM messages WHERE NOT bot ORDER BY sent_at DESC LIMIT %s) newest",
        [count],
    )
    if start is None:
        raise UserError("The exports hold no message by a person.")
    [(messages, channels, chars)] = await library.database.rows(
        "SELECT count(*), count(DISTINCT channel_id), sum(length(text)) FROM messages "
        "WHERE NOT bot AND sent_at >= %s",
        [start],
    )
    print(
        f"{messages:,} messages ({chars:,} characters) in {channels} channels and threads, "
        f"over {(end - start).days + 1} days"
    )
    return Period(start, end + timedelta(seconds=1)), messages


async def timed(label, library, settings, model, brief):
    """Summarise once, and return how many messages the model was shown."""
    model.requests.clear()
    async with open_assistant(settings, library) as assistant:
        began = time.perf_counter()
        summary = await Services(settings, library, assistant).summariser.summarise(
            brief, library.reader.everything, Payer(None)
        )
        seconds = time.perf_counter() - began
    chars = sum(len(request.system) + len(request.text) for request in model.requests)
    shown = sum(len(MESSAGE_LINE.findall(request.text)) for request in model.requests)
    written = any(NOTE in line.text for line in summary.cited.lines)
    if summary.quiet or written != bool(settings.chat_models):
        raise UserError(f"{label}: the summary is empty, or the model failed to write it.")
    print(
        f"{label}: {seconds:.2f} s, {len(model.requests)} requests, {chars:,} characters and "
        f"{shown:,} messages sent, {len(summary.cited.sources)} cited"
    )
    return shown


async def measure(folder, options):
    settings = Settings(data_dir=folder)
    async with open_app(settings, embeddings=False) as library, FakeGemini() as model:
        loader = Loader(print)
        await loader.load(library, loader.survey(options.exports, system_clock()), lambda _: None)
        period, messages = await newest(library, options.messages)
        brief = Brief("Summary", period)
        model.always(stand_in(latency=options.latency))
        with_model = Settings(data_dir=folder, **model.settings)
        shown = await timed("first", library, with_model, model, brief)
        if shown != messages:
            raise UserError(f"The model was shown {shown:,} of the {messages:,} messages.")
        await timed("again", library, with_model, model, brief)
        await timed("no model", library, settings, model, brief)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("exports", type=Path, nargs="+", metavar="EXPORT")
    parser.add_argument("--messages", type=int, default=20_000)
    parser.add_argument("--latency", type=float, default=0, help="seconds for each request")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="backscroll-summary-") as folder:
        asyncio.run(measure(Path(folder), options))


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(str(error))

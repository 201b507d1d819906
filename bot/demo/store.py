"""The sample server in a store of its own, which is deleted afterwards."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from bot.config.settings import Settings
from bot.demo.sample import Sample
from bot.runtime.opening import open_app
from searchlib import Library


@asynccontextmanager
async def open_sample(
    settings: Settings, sample: Sample, *, embeddings: bool = True
) -> AsyncIterator[Library]:
    """Yield a library that holds the sample, indexed and not yet embedded.

    The operator's database, data folder and fleet are left alone.
    """
    with tempfile.TemporaryDirectory(prefix="backscroll-sample-") as folder:
        apart = {"data_dir": Path(folder), "database_url": None, "nats_url": None}
        async with open_app(settings.model_copy(update=apart), embeddings=embeddings) as library:
            await library.writer.put_servers([sample.server])
            await library.writer.put_channels(sample.channels)
            await library.writer.put_messages(sample.messages)
            everything = await library.reader.everything()
            for message_id in sample.outdated:
                await library.writer.set_outdated(everything, message_id, True)
            await library.sync()
            yield library

"""Run every check that can be run. One that fails does not stop the others."""

import tempfile
from contextlib import AsyncExitStack, aclosing
from pathlib import Path

from bot.access.served import stored_servers
from bot.cli.stored import nothing_stored
from bot.config.environment import ENV_FILE, load_settings, overridden_settings
from bot.config.settings import Settings
from bot.errors import UserError, describe
from bot.ops.doctor.finding import Finding, Findings, Verdict
from bot.ops.doctor.fleet import check_fleet
from bot.ops.doctor.providers import check_chat, check_embeddings
from bot.ops.doctor.servers import check_discord
from bot.ops.doctor.storage import check_disk, check_index, check_privacy, check_store
from bot.runtime.opening import has_store, open_app
from searchlib import SearchError


async def examine() -> Findings:
    try:
        settings = load_settings()
    except UserError as error:
        yield Finding(Verdict.FAIL, "Settings", str(error))
        return
    source = f"{ENV_FILE.absolute()} and " if ENV_FILE.is_file() else ""
    yield Finding(Verdict.OK, "Settings", f"Read from {source}the environment.")
    for name in overridden_settings():
        text = f"{name} in {ENV_FILE} is not used, because the environment sets it too. Remove one."
        yield Finding(Verdict.NOTE, "Settings", text)
    for finding in (*check_privacy(ENV_FILE, settings.data_dir), check_disk(settings.data_dir)):
        yield finding
    stored: set[int] = set()  # The first check fills in the servers, for the second.
    for subject, check in (("Database", _with_library), ("Discord", check_discord)):
        async with aclosing(_guarded(subject, check(settings, stored))) as findings:
            async for finding in findings:
                yield finding


async def _with_library(settings: Settings, stored: set[int]) -> Findings:
    async with AsyncExitStack() as stack:
        if not settings.database_url and not has_store(settings):
            # The checks then run on a store that is thrown away, as this may be the wrong folder.
            yield Finding(Verdict.NOTE, "Database", nothing_stored(settings))
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="backscroll-"))
            settings = settings.model_copy(update={"data_dir": Path(folder)})
        library = await stack.enter_async_context(open_app(settings))
        stored.update(await stored_servers(library.database))
        for subject, findings in (
            ("Database", check_store(library)),
            ("Index", check_index(library)),
            ("Embeddings", check_embeddings(settings, library)),
            ("Chat model", check_chat(settings, library)),
            ("Fleet", check_fleet(library)),
        ):
            async for finding in _guarded(subject, findings):
                yield finding


async def _guarded(subject: str, findings: Findings) -> Findings:
    try:
        async with aclosing(findings):
            async for finding in findings:
                yield finding
    except (UserError, SearchError, OSError) as error:
        yield Finding(Verdict.FAIL, subject, describe(error))

"""Run every check that can be run. One that fails does not stop the others."""

from contextlib import aclosing

from bot.app import open_app
from bot.doctor.finding import Finding, Findings, Verdict
from bot.doctor.fleet import check_fleet
from bot.doctor.providers import check_chat, check_embeddings
from bot.doctor.servers import check_discord
from bot.doctor.storage import check_disk, check_index, check_privacy, check_store
from bot.environment import ENV_FILE, load_settings
from bot.errors import UserError, describe
from bot.settings import Settings
from searchlib import SearchError


async def examine() -> Findings:
    try:
        settings = load_settings()
    except UserError as error:
        yield Finding(Verdict.FAIL, "Settings", str(error))
        return
    source = f"{ENV_FILE.absolute()} and " if ENV_FILE.is_file() else ""
    yield Finding(Verdict.OK, "Settings", f"Read from {source}the environment.")
    for finding in (*check_privacy(ENV_FILE, settings.data_dir), check_disk(settings.data_dir)):
        yield finding
    for subject, check in (("Database", _with_library), ("Discord", check_discord)):
        async with aclosing(_guarded(subject, check(settings))) as findings:
            async for finding in findings:
                yield finding


async def _with_library(settings: Settings) -> Findings:
    async with open_app(settings) as library:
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

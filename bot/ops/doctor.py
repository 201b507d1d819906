"""The checks behind `backscroll doctor`. One that fails does not stop the others."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AsyncExitStack, aclosing
from pathlib import Path

import discord

from bot.access.served import how_to_allow, is_intended
from bot.config.environment import ENV_FILE, load_settings, overridden_settings
from bot.config.language_advice import language_advice
from bot.config.settings import Settings
from bot.errors import UserError, describe
from bot.mirror.convert import message_channels, readable
from bot.ops.chat_check import check_chat
from bot.ops.findings import Finding, Findings, Verdict
from bot.plurals import count
from bot.runtime.opening import has_store, nothing_stored, open_app
from bot.runtime.portal import INTENTS, PORTAL, explain_connection_errors, invite_link
from bot.runtime.supervision import first_of
from searchlib import EmbeddingError, Library, SearchError
from searchlib.embeddings.local import DEFAULT_MODEL, MINILM_MODEL
from searchlib.store import inventory

MB = 1_000_000
LEAST_FREE = 200 * MB
AMPLE_FREE = 2000 * MB  # Postgres's log alone may grow to 1 GB during an import.
EMBEDDING_SECONDS = 30
CONNECT_SECONDS = 60
LISTED_CHANNELS = 10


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
        stored.update(await inventory.server_ids(library.database))
        for subject, findings in (
            ("Database", check_store(library)),
            ("Index", check_index(library)),
            ("Embeddings", check_embeddings(settings, library)),
            ("Relevance", check_relevance(library)),
            ("Chat model", check_chat(settings)),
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


def check_privacy(*paths: Path) -> Iterator[Finding]:
    for path in paths:
        if os.name == "posix" and path.exists() and path.stat().st_mode & 0o077:
            text = f"Other accounts on this machine can open {path}. Run: chmod go= '{path}'"
            yield Finding(Verdict.NOTE, "Permissions", text)


def check_disk(folder: Path) -> Finding:
    free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
    text = f"{free // MB:,} MB free for {folder}."
    if free >= AMPLE_FREE:
        return Finding(Verdict.OK, "Disk", text)
    verdict = Verdict.NOTE if free >= LEAST_FREE else Verdict.FAIL
    return Finding(verdict, "Disk", f"Only {text} Make room for {AMPLE_FREE // MB:,} MB or more.")


async def check_store(library: Library) -> Findings:
    [(version, extensions, any_script)] = await library.database.rows(
        """
        SELECT split_part(current_setting('server_version'), ' ', 1),
            ARRAY(SELECT extname || ' ' || extversion FROM pg_extension
                  WHERE extname IN ('vector', 'pg_trgm') ORDER BY 1),
            cardinality(show_trgm(U&'\\0434\\0430')) > 0
        """
    )
    yield Finding(Verdict.OK, "Database", f"Postgres {version} with {' and '.join(extensions)}.")
    if not any_script:
        text = (
            "Its locale leaves all but Latin letters out of fragment searches. Back it up, and "
            "restore into a database created with ENCODING UTF8 LC_CTYPE 'C.UTF-8'."
        )
        yield Finding(Verdict.NOTE, "Database", text)


async def check_index(library: Library) -> Findings:
    library.follower.suspect_damage()  # So that the files are read through, and rebuilt if bad.
    await library.sync()
    status = await library.status()
    yield Finding(Verdict.OK, "Index", f"Up to date, with {status.messages:,} messages.")
    if status.waiting:
        text = (
            f"{status.waiting:,} messages cannot be found by meaning yet. "
            "The running bot embeds them, and so does `backscroll embed`."
        )
        yield Finding(Verdict.NOTE, "Index", text)


async def check_embeddings(settings: Settings, library: Library) -> Findings:
    provider = settings.embeddings_provider
    if not settings.embeddings_enabled:
        text = "Off, so search goes by words alone. EMBEDDINGS_ENABLED=true turns them on."
        yield Finding(Verdict.NOTE, "Embeddings", text)
        return
    if library.embedder is None:
        text = f"There is no key. Set {provider.upper()}_API_KEY, or EMBEDDINGS_PROVIDER=local."
        yield Finding(Verdict.FAIL, "Embeddings", text)
        return
    await library.embedder.load()
    try:
        async with asyncio.timeout(EMBEDDING_SECONDS):
            [vector] = await library.embedder.embed_queries(["Is this working?"])
    except (EmbeddingError, TimeoutError) as error:
        reason = str(error).rstrip(".") or f"No answer in {EMBEDDING_SECONDS} seconds"
        text = f"{reason}. Check EMBEDDINGS_MODEL and the {provider.upper()}_ settings."
        yield Finding(Verdict.FAIL, "Embeddings", text)
    else:
        text = f"{library.embedder.model} gave a vector of {len(vector)} dimensions."
        yield Finding(Verdict.OK, "Embeddings", text)
    if library.embedder.model == MINILM_MODEL and not settings.embeddings_model:
        text = (
            f"The history keeps the model that it was embedded with. {DEFAULT_MODEL} finds more: "
            f"set EMBEDDINGS_MODEL={DEFAULT_MODEL} and restart the bot, which then embeds "
            "everything again. Until it is done, older messages are found by their words."
        )
        yield Finding(Verdict.NOTE, "Embeddings", text)
    if advice := language_advice(library, await library.reader.everything()):
        yield Finding(Verdict.NOTE, "Languages", advice)


async def check_relevance(library: Library) -> Findings:
    if model := library.cross_encoder:
        await model.score([("Is this working?", "It is working.")])
        yield Finding(Verdict.OK, "Relevance", f"{model.model} scored an answer.")


async def check_fleet(library: Library) -> Findings:
    if not (fleet := library.searcher.fleet):
        return
    from searchlib.fleet.asker import Asker  # needs the `fleet` extra

    assert isinstance(fleet, Asker)
    nodes = await fleet.nodes()
    if nodes is None:
        reason = (fleet.link.failure or "NATS does not answer").rstrip(".")
        yield Finding(Verdict.FAIL, "Fleet", f"{reason}. Check NATS_URL and its credentials.")
        return
    for node_id, problem in nodes.items():
        if problem:
            text = f"{node_id} does not serve: {problem}. See docs/reference/scaling.md."
            yield Finding(Verdict.NOTE, "Fleet", text)
    if serving := sum(not problem for problem in nodes.values()):
        text = f"Searches are divided with {count(serving, 'node')} from {fleet.min_messages:,}"
        yield Finding(Verdict.OK, "Fleet", f"{text} messages.")
    elif not nodes:
        text = "No node answers. Start `backscroll node` with the same DATABASE_URL and NATS_URL."
        yield Finding(Verdict.NOTE, "Fleet", text)


async def check_discord(settings: Settings, stored: set[int]) -> Findings:
    if not settings.discord_token:
        raise UserError("DISCORD_TOKEN is not set. `backscroll run` explains how to get one.")
    async with discord.Client(
        intents=INTENTS, chunk_guilds_at_startup=False, guild_ready_timeout=0.5
    ) as client:
        with explain_connection_errors():
            async with asyncio.timeout(CONNECT_SECONDS):
                await client.login(settings.discord_token.get_secret_value())
            yield Finding(Verdict.OK, "Discord", f"The token is {client.user}'s.")
            async with asyncio.timeout(CONNECT_SECONDS):
                await first_of(client.connect(reconnect=False), client.wait_until_ready())
        yield Finding(Verdict.OK, "Discord", "Both privileged intents are on.")
        assert client.application is not None
        for finding in _check_application(client.application, len(client.guilds)):
            yield finding
        for guild in client.guilds:
            served = guild.unavailable or guild.id in stored | settings.allowed_servers
            with explain_connection_errors():
                served = served or await is_intended(client.application, guild)
            if served:
                yield check_server(guild, settings.excluded_channels)
            else:
                text = (
                    f"{guild.name} is not served, since anyone could have added the bot to it. "
                    f"{how_to_allow(guild.id)} Turning off Public Bot would let it in too."
                )
                yield Finding(Verdict.NOTE, "Server", text)


def _check_application(application: discord.AppInfo, servers: int) -> Iterator[Finding]:
    if application.interactions_endpoint_url:
        text = (
            f"Commands go to a web address, not here. Clear Interactions Endpoint URL at {PORTAL}."
        )
        yield Finding(Verdict.FAIL, "Discord", text)
    if application.bot_public:
        text = (
            "Anyone can add this bot, so it serves only the servers that are stored, that you are "
            f"in, or that ALLOWED_SERVERS lists. To stop others adding it, open {PORTAL}, set "
            "Install Link to None, and turn off Public Bot."
        )
        yield Finding(Verdict.NOTE, "Discord", text)
    if not servers:
        text = f"The bot is in no server. Add it with {invite_link(application.id)}"
        yield Finding(Verdict.FAIL, "Discord", text)


def check_server(guild: discord.Guild, excluded: frozenset[int]) -> Finding:
    if guild.unavailable:
        return Finding(Verdict.NOTE, "Server", f"Discord has an outage for {guild.id}. Try later.")
    wanted = [c for c in message_channels(guild) if excluded.isdisjoint({c.id, c.category_id})]
    closed = [channel for channel in wanted if not readable(channel)]
    text = f"{guild.name}: the bot reads {len(wanted) - len(closed)} of {len(wanted)} channels."
    if not closed:
        return Finding(Verdict.OK, "Server", text)
    # Discord withholds the name of a channel that the bot cannot view.
    names = [
        f"#{channel.name}" if channel.permissions_for(guild.me).view_channel else str(channel.id)
        for channel in closed[:LISTED_CHANNELS]
    ]
    more = f" and {len(closed) - len(names)} more" if len(closed) > len(names) else ""
    return Finding(
        Verdict.FAIL if len(closed) == len(wanted) else Verdict.NOTE,
        "Server",
        f"{text} Not read: {', '.join(names)}{more}. To include one, give the bot a role that has "
        "View Channel and Read Message History there (and Connect, for a voice channel).",
    )

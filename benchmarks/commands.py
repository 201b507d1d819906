"""The operations that the crowded run times through the command line and the slash commands."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.operation import Operation, Operations, saying
from benchmarks.processes import backscroll
from benchmarks.stand_in import ANSWER, NOTE
from benchmarks.subjects import CHANNEL, MEMBERS, ONE_MEMBER, Subjects
from bot.config.settings import Settings

_LINK = "/channels/"
_PROCESS_RUNS = 3


def command_line(
    of: Subjects, settings: Settings, empty: Settings, model: Mapping[str, str]
) -> Operations:
    """`empty` is a data folder to restore into, and `model` the settings of the loopback model."""

    def run(*arguments: Any, says: list[str], on: Settings = settings, **given: str) -> Operation:
        async def call() -> str:
            variables = {name.upper(): value for name, value in given.items()}
            return (await backscroll(on, *arguments, **variables)).output

        return Operation(call, saying(*says), _PROCESS_RUNS)

    search, total = partial(run, "search", says=[_LINK]), f"{of.messages:,}"
    file = empty.data_dir.with_name("backup")
    return {
        "--help": run("--help", says=["search"]),
        "status": run("status", says=[total]),
        "search, keyword": search("--mode", "keyword", of.rare),
        "search, a common word, newest first": search("--newest", of.common),
        "search, hybrid": search("--mode", "hybrid", of.common),
        "search, hybrid, author by name": search("--author", ONE_MEMBER.name, of.common),
        "ask": run("ask", of.phrasings[0], says=[ANSWER, _LINK], **model),
        "summary of 100,000 messages, no model": run(
            "summary", "--channel", CHANNEL, "--period", "since 2025-12-01", says=[_LINK]
        ),
        "backup": _once(run("backup", file, says=[total])),
        "restore, until searchable": _once(run("restore", file, says=[total], on=empty)),
    }


def slash(of: Subjects, member: Any, channel: Any) -> Operations:
    """`member` and `channel` are simcord's. The order matters: summaries reuse stored stages."""

    def run(name: str, /, *expected: str, **options: object) -> Operation:
        async def call() -> str:
            result = await member.slash(channel, name, **options)
            return "\n".join(each.content for each in (result.response, *result.followups) if each)

        return Operation(call, saying(*expected))

    def suggest(option: str, typed: str) -> Operation:
        return Operation(partial(member.autocomplete, channel, "search", option, typed), bool)

    def delivered(_: str) -> bool:
        sent = "\n".join(each.content for each in member.user.dm_channel.history())
        return saying(NOTE, _LINK)(sent)

    search = partial(run, "search", _LINK)
    summary, digest = run("summary", NOTE, _LINK), run("digest now", NOTE, _LINK)
    return {
        "/help": run("help", "/search"),
        "/search": search(query=of.phrasings[0]),
        "/search, a common word, newest first": search(query=of.common, order="Newest first"),
        "/search, suggesting authors, all match": suggest("author", "mem"),
        "/search, suggesting authors, one matches": suggest("author", ONE_MEMBER.handle),
        "/search, suggesting channels, all match": suggest("channel", "thr"),
        "/ask": run("ask", ANSWER, _LINK, question=of.phrasings[0]),
        "/summary of 21,600 messages": _once(summary),
        "/summary of the same again": summary,
        "/catchup on the same": run("catchup", NOTE, _LINK, since="1d"),
        "/digest now, a sample of the same": digest,
        "/digest on": run("digest on", "Your digest is on"),
        "/digest now, by direct message": Operation(digest.call, delivered, runs=1),
        "/digest off": _once(run("digest off", "Your digest is off.")),
        "/privacy": run("privacy", "What I store"),
        "/schedule list": run("schedule list", "schedule"),
        "/admin status": run("admin status", f"**Stored:** {MEMBERS:,} messages"),
    }


def _once(operation: Operation) -> Operation:
    return replace(operation, runs=1)

"""The operations that the crowded run times, by the way in which they are reached."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from benchmarks.bench import Bench
from benchmarks.corpus import commonest
from benchmarks.processes import backscroll
from benchmarks.workload import words_by_frequency
from bot.errors import UserError
from bot.settings import Settings
from searchlib import Author, Filters, Library, Message, Mode, Query, Scope
from searchlib.request import MAX_HITS, MAX_RECENT
from searchlib.text.stop_words import STOP_WORDS
from tools.profiles import QUESTION
from tools.sources import Sources
from tools.toolbox import Toolbox

Calls = dict[str, Callable[[], Awaitable[object]]]


@dataclass(frozen=True)
class Subjects:
    """The extremes of the corpus."""

    phrasings: tuple[str, ...]
    stop_word: str  # the commonest word of all
    common: str  # the commonest that is not a stop word
    rare: str
    channel: int  # the largest
    server: int  # that channel's
    message: int  # from the middle of that channel
    author: int  # who wrote the most in it

    @classmethod
    def of(cls, bench: Bench) -> "Subjects":
        corpus = bench.corpus
        words = [word for word in words_by_frequency(corpus) if word.isalpha()]
        telling = [word for word in words if word not in STOP_WORDS and len(word) > 3]
        [channel] = commonest(corpus.column("channel_id"), 1)
        rows = ((corpus.column("channel_id") == channel) & ~corpus.column("bot")).nonzero()[0]
        return cls(
            bench.questions[0].phrasings,
            words[0],
            telling[0],
            telling[len(telling) // 2],
            channel,
            int(corpus.column("server_id")[rows[0]]),
            int(corpus.ids[rows[len(rows) // 2]]),
            commonest(corpus.column("author_id")[rows], 1)[0],
        )


def reads(of: Subjects, library: Library, scope: Scope) -> Calls:
    def search(*phrasings: str, **options: Any) -> Callable[[], Awaitable[object]]:
        return partial(library.search, scope, Query(phrasings, **options))

    reader, question = library.reader, of.phrasings[0]
    channel, author = Filters(frozenset([of.channel])), Filters(author_ids=frozenset([of.author]))
    most = {"limit": MAX_RECENT, "max_limit": MAX_RECENT}
    return {
        "Search, a rare word": search(of.rare),
        "Search, a very common word": search(of.common),
        "Search, a stop word": search(of.stop_word),
        "Search, a phrase of common words": search(f'"{of.stop_word} {of.common}"'),
        "Search, a misspelt word": search(f"{of.rare}q"),
        "Search, a fragment of an identifier": search("s.lis"),
        "Search, excluding a common word": search(f"{question} -{of.common}"),
        "Search, a common word, newest first": search(of.common, newest_first=True),
        "Search, preferring recent": search(question, prefer_recent=True),
        "Search, keyword": search(question, mode=Mode.KEYWORD),
        "Search, meaning": search(question, mode=Mode.SEMANTIC),
        "Search, largest channel": search(question, filters=channel),
        "Search, one author": search(question, filters=author),
        "Search, 200 hits with 10 earlier each": search(
            *of.phrasings, limit=MAX_HITS, max_limit=MAX_HITS, context=10
        ),
        "Context, largest channel": partial(reader.context, scope, of.message),
        "Recent, 20": partial(reader.recent, scope),
        "Recent, 3,000": partial(reader.recent, scope, **most),
        "Recent, 3,000, oldest first": partial(reader.recent, scope, oldest_first=True, **most),
        "Recent, 3,000, largest channel": partial(reader.recent, scope, channel, **most),
        "Recent, 3,000, one author": partial(reader.recent, scope, author, **most),
        "Recent, mentioning a member": partial(reader.recent, scope, mentioning=of.author),
        "Lookup, one member": partial(reader.lookup, scope, "member54321"),
        "Lookup, every member matches": partial(reader.lookup, scope, "member"),
        "Lookup, every thread matches": partial(reader.lookup, scope, "thread"),
        "Status": library.status,
    }


def writes(of: Subjects, library: Library, scope: Scope) -> Calls:
    """Each is timed until searches reflect it."""

    async def synced(write: Callable[..., Awaitable[object]], *arguments: object) -> None:
        await write(*arguments)
        await library.sync()

    now, writer = datetime.now(UTC), library.writer
    new = Message(2**62, of.channel, Author(1, "ana"), of.phrasings[0], now, seen_at=now)
    return {
        "Store a message, first write": partial(synced, writer.put_messages, [new]),
        "Mark one outdated": partial(synced, writer.set_outdated, scope, of.message, True),
        "Delete a message": partial(synced, writer.delete_messages, [new.id]),
        "Erase a prolific member": partial(synced, library.rules.opt_out, of.server, of.author),
        "Erase the largest channel": partial(synced, writer.delete_channel, of.channel),
    }


def tool_calls(of: Subjects, library: Library, scope: Scope) -> Calls:
    async def call(name: str, /, **arguments: object) -> None:
        output = await Toolbox(library, scope, QUESTION, Sources(), UTC).call(name, arguments)
        if output.error:
            raise UserError(f"The tool {name} failed: {output.text}")

    search, listing = partial(call, "search_messages"), partial(call, "list_messages")
    return {
        "search_messages, 5 phrasings": partial(search, phrasings=list(of.phrasings)),
        "search_messages, author by name": partial(
            search, phrasings=[of.common], author="Member 54321"
        ),
        "list_messages, 50": partial(listing, limit=50),
        "list_messages, 3,000": partial(listing, limit=MAX_RECENT),
        "list_messages, channel by name": partial(listing, channel="crowd"),
        "get_message_context": partial(call, "get_message_context", message=str(of.message)),
        "lookup, every member matches": partial(call, "lookup", name="member"),
    }


def commands(of: Subjects, settings: Settings) -> Calls:
    run = partial(partial, backscroll, settings)
    return {
        "--help": run("--help"),
        "status": run("status"),
        "search, keyword": run("search", "--mode", "keyword", of.rare),
        "search, a common word, newest first": run("search", "--newest", of.common),
        "search, author by name": run("search", "--author", "Member 54321", of.common),
        "summary of 100,000 messages, no model": run(
            "summary", "--channel", "crowd", "--period", "since 2025-12-01"
        ),
    }


def slash(of: Subjects, member: Any, channel: Any) -> Calls:
    """`member` and `channel` are simcord's. Replies are checked, since a refusal is quick."""

    async def command(name: str, expected: str, /, **options: object) -> None:
        result = await member.slash(channel, name, **options)
        shown = "\n".join(each.content for each in (result.response, *result.followups) if each)
        if expected not in shown:
            raise UserError(f"/{name} did not do its work: {shown}")

    async def suggestions(option: str, typed: str) -> None:
        if not await member.autocomplete(channel, "search", option, typed):
            raise UserError(f"/search suggested no {option}.")

    run, link = partial(partial, command), "/channels/"
    search = partial(run, "search", link)
    return {
        "/help": run("help", "/search"),
        "/search": search(query=of.phrasings[0]),
        "/search, a common word, newest first": search(query=of.common, order="Newest first"),
        "/search, suggesting authors": partial(suggestions, "author", "mem"),
        "/search, suggesting channels": partial(suggestions, "channel", "thr"),
        "/summary of 21,600 messages, no model": run("summary", link),
        "/catchup on the same, no model": run("catchup", link, since="1d"),
        "/privacy": run("privacy", "What I store"),
        "/schedule list": run("schedule list", "schedule"),
        "/admin status": run("admin status", "100,000"),
    }

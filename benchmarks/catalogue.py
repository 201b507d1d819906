"""The operations that the crowded run times through the library and the model's tools."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from benchmarks.operation import Operation, Operations
from benchmarks.subjects import CHANNEL, ONE_MEMBER, Subjects
from searchlib import Author, Filters, FoundBy, Library, Message, Mode, Query, Scope, SearchResponse
from searchlib.request import MAX_HITS, MAX_MATCHES, MAX_RECENT
from tools.definition import Output
from tools.profiles import QUESTION
from tools.sources import Sources
from tools.toolbox import Toolbox


def _served(query: Query, answer: SearchResponse) -> bool:
    """Meaning finds something for any query, so it cannot vouch for the words' leg."""
    mode = Mode.KEYWORD if query.newest_first else query.mode
    whole = answer.served_mode is mode and not answer.degraded and answer.coverage.complete
    by_words = any(hit.found_by is not FoundBy.SEMANTIC for hit in answer.hits)
    return whole and (bool(answer.hits) if mode is Mode.SEMANTIC else by_words)


def reads(of: Subjects, library: Library, scope: Scope) -> Operations:
    def search(*phrasings: str, **options: Any) -> Operation:
        query = Query(phrasings, question=False, **options)
        return Operation(partial(library.search, scope, query), partial(_served, query))

    def recent(count: int, *filters: Filters, **options: Any) -> Operation:
        """A filter may leave fewer messages than are asked for."""
        return Operation(
            partial(reader.recent, scope, *filters, limit=count, max_limit=count, **options),
            lambda found: len(found.messages) >= (1 if filters else count),
        )

    def lookup(text: str, worked: Callable[[Any], object]) -> Operation:
        return Operation(partial(reader.lookup, scope, text), worked)

    reader, question = library.reader, of.phrasings[0]
    channel, author = Filters(frozenset([of.channel])), Filters(author_ids=frozenset([of.author]))
    return {
        "Search, a rare word": search(of.rare),
        "Search, a very common word": search(of.common),
        "Search, a stop word": search(of.stop_word),
        "Search, a phrase of common words": search(f'"{of.phrase}"'),
        "Search, a misspelt word": search(f"{of.rare}q"),
        "Search, a fragment of an identifier": search(of.fragment),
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
        "Context, largest channel": Operation(
            partial(reader.context, scope, of.message),
            lambda found: found and found.before and found.after,
        ),
        "Recent, 20": recent(20),
        "Recent, 3,000": recent(MAX_RECENT),
        "Recent, 3,000, oldest first": recent(MAX_RECENT, oldest_first=True),
        "Recent, 3,000, largest channel": recent(MAX_RECENT, channel),
        "Recent, 3,000, one author": recent(MAX_RECENT, author),
        "Recent, mentioning a member": recent(20, mentioning=ONE_MEMBER.id),
        "Lookup, one member": lookup(
            ONE_MEMBER.handle, lambda found: ONE_MEMBER.id in {each.id for each in found.members}
        ),
        "Lookup, every member matches": lookup("member", lambda found: found.members and found.cut),
        "Lookup, every thread matches": lookup(
            "thread", lambda found: found.channels and found.cut
        ),
        "Status": Operation(
            library.status, lambda found: found.messages == of.messages and found.embedded
        ),
    }


def writes(of: Subjects, library: Library, scope: Scope) -> Operations:
    """Each is timed until searches reflect it, and a search then checks that they do."""

    def write(
        call: Callable[[], Awaitable[object]], sought: Query, expected: Callable[[list[Any]], bool]
    ) -> Operation:
        async def synced() -> None:
            await call()
            await library.sync()

        async def worked(_: None) -> bool:
            answer = await library.search(scope, sought)
            return answer.coverage.complete and expected([hit.message for hit in answer.hits])

        return Operation(synced, worked, runs=1)

    def query(**filters: frozenset[int]) -> Query:
        return Query((of.stop_word,), Mode.KEYWORD, Filters(**filters))

    def gone(found: list[Any]) -> bool:
        return not found

    now, writer = datetime.now(UTC), library.writer
    text = f"{of.stop_word} {of.phrasings[0]}"
    new = Message(2**62, of.channel, Author(1, "ana"), text, now, seen_at=now)
    own = query(author_ids=frozenset([new.author.id]))
    return {
        "Store a message, first write": write(partial(writer.put_messages, [new]), own, bool),
        "Mark one outdated": write(
            partial(writer.set_outdated, scope, new.id, True),
            own,
            lambda found: any(each.outdated for each in found),
        ),
        "Delete a message": write(partial(writer.delete_messages, [new.id]), own, gone),
        "Erase a prolific member": write(
            partial(library.rules.opt_out, of.server, of.author),
            query(author_ids=frozenset([of.author]), channel_ids=frozenset([of.channel])),
            gone,
        ),
        "Erase the largest channel": write(
            partial(writer.delete_channel, of.channel),
            query(channel_ids=frozenset([of.channel])),
            gone,
        ),
    }


def tool_calls(of: Subjects, library: Library, scope: Scope) -> Operations:
    def tool(name: str, least: int, /, **arguments: object) -> Operation:
        """It must show the model at least so many messages, channels or members."""

        async def call() -> tuple[Output, Sources]:
            sources = Sources()
            toolbox = Toolbox(library, scope, QUESTION, sources, UTC)
            return await toolbox.call(name, arguments), sources

        def worked(result: tuple[Output, Sources]) -> bool:
            output, shown = result[0], result[1].shown
            listed = shown.channels | shown.members if name == "lookup" else shown.messages
            return not output.error and len(listed) >= least

        return Operation(call, worked)

    search, listing = partial(tool, "search_messages"), partial(tool, "list_messages")
    return {
        "search_messages, 5 phrasings": search(QUESTION.hits.default, phrasings=list(of.phrasings)),
        "search_messages, author by name": search(1, phrasings=[of.common], author=ONE_MEMBER.name),
        "list_messages, 50": listing(50, limit=50),
        "list_messages, 3,000": listing(MAX_RECENT, limit=MAX_RECENT),
        "list_messages, channel by name": listing(QUESTION.listed.default, channel=CHANNEL),
        "get_message_context": tool("get_message_context", 3, message=str(of.message)),
        "lookup, every member matches": tool("lookup", MAX_MATCHES, name="member"),
    }

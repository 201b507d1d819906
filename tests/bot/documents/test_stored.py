"""Sections share the messages' table, and are found like them, but are not messages."""

import asyncio
import json
import re
from datetime import UTC

import pytest

from bot.ops.backup import restore_backup, write_backup
from searchlib import Filters, Mode, Query
from searchlib.records import LONG_AGO, MAX_ID
from tests.bot.documents.files import SITE, add, pdf, write
from tests.tools.history import EVERYWHERE, GENERAL, PUBLIC, SERVER, STAFF, START, message, store
from tools.profiles import QUESTION
from tools.sources import Sources
from tools.toolbox import Toolbox

FAQ = "# FAQ\n## Kiln\nThe kiln fires on Fridays.\n## Bicycles\nLock them in the yard.\n"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "docs"


async def found(library, words, scope=EVERYWHERE, mode=Mode.KEYWORD, **options):
    answer = await library.search(scope, Query((words,), mode, **options))
    return [hit.message.place for hit in answer.hits]


async def counts(library):
    tables = ["messages WHERE id < 0", "sections", "document_folders"]
    return [(await library.database.rows(f"SELECT count(*) FROM {t}"))[0][0] for t in tables]


async def test_a_section_stands_alone_and_is_no_message_or_member(library, root):
    await store(library, message(1, "hello"), message(2, "who runs the kiln?"))
    await add(library, root, GENERAL, {"faq.md": FAQ, "b.txt": "Other words altogether"})
    reader = library.reader
    await library.reindex()

    answer = await library.search(PUBLIC, Query(("when are Fridays fired?",), Mode.KEYWORD))
    [hit] = answer.hits
    assert (hit.message.link, hit.context) == (f"{SITE}/faq.md#kiln", ())
    context = await reader.context(PUBLIC, hit.message.id)
    assert (context.before, context.after, (await reader.context(PUBLIC, 1)).before) == ((), (), ())
    hits = (await library.search(PUBLIC, Query(("FAQ or kiln",), Mode.KEYWORD))).hits
    conversations = await reader.conversations(PUBLIC, [each.message.id for each in hits])
    assert sorted(len(each.messages) for each in set(conversations.values())) == [1, 1, 2]

    assert [each.id for each in (await reader.recent(PUBLIC, Filters(bots=True))).messages] == [
        2,
        1,
    ]
    assert [each.name for each in await reader.members(PUBLIC)] == ["Ada"]
    assert (await reader.channels(PUBLIC, "general"))[0].messages == 2
    status = await library.status()
    assert (status.messages, status.sections) == (2, 3)
    assert await found(library, "Fridays", filters=Filters(after=START.replace(year=2015))) == []

    await library.writer.delete_missing(GENERAL, 0, MAX_ID, [], START)
    assert (await reader.channels(PUBLIC, "general"))[0].last_activity is None
    assert await counts(library) == [3, 3, 1]
    await library.documents.remove(str(root))
    assert await counts(library) == [0, 0, 0]
    assert await library.database.rows("SELECT FROM authors") == []


async def test_a_section_ranks_above_a_message_that_says_the_same(library, root):
    await store(library, message(1, "Kiln\nThe kiln fires on Fridays."))
    await add(library, root, GENERAL, {"a.md": "# Kiln\nThe kiln fires on Fridays."})
    assert await found(library, "kiln") == ["a.md › Kiln", "#general"]


async def test_adding_again_embeds_only_what_changed(hybrid_library, root):
    library = hybrid_library
    await store(library, message(1, "hello"))
    files = {"faq.md": FAQ, "old.txt": "Obsolete", "a.pdf": pdf(["Wear goggles."])}
    await add(library, root, GENERAL, files)
    assert await library.embed() == 5
    await library.reindex()
    assert (await found(library, "where to park a bike", mode=Mode.SEMANTIC))[0].endswith(
        "Bicycles"
    )

    (root / "old.txt").unlink()
    files = {"faq.md": FAQ.replace("Fridays", "Mondays"), "a.pdf": pdf([], ["Wear goggles."])}
    changes = await add(library, root, GENERAL, files, f"{SITE}/v2")

    assert (changes.new, changes.changed, changes.removed) == (set(), {"faq.md"}, {"old.txt"})
    assert await library.embed() == 1
    assert await found(library, "Fridays or Obsolete") == []
    [hit] = (await library.search(PUBLIC, Query(("goggles",), Mode.KEYWORD))).hits
    assert (hit.message.place, hit.message.link) == ("a.pdf, page 2", f"{SITE}/v2/a.pdf#page=2")
    assert await library.database.rows("SELECT count(*) FROM vectors") == [(4,)]
    assert (await library.status()).embedded == 1


async def test_a_move_leaves_nothing_behind_and_shows_no_text_that_was_withdrawn(library, root):
    await store(library)
    await add(library, root, STAFF, {"faq.md": FAQ, "a.pdf": pdf(["Pay"]), "b.md": "Pay"})
    changes = await add(library, root, GENERAL, {"a.pdf": pdf(["Pay"], encrypted=True), "b.md": ""})
    assert (changes.kept, changes.removed) == (set(), {"a.pdf", "b.md"})
    assert await found(library, "pay or kiln", PUBLIC) == ["faq.md › Kiln"]
    await add(library, root, STAFF)
    assert await found(library, "pay or kiln", PUBLIC) == []
    assert await found(library, "pay or kiln") == ["faq.md › Kiln"]


async def test_a_subfolder_that_is_added_for_staff_is_not_shown_with_the_folder_around_it(
    library, root, backscroll
):
    await store(library)
    await add(library, root, GENERAL, {"staff/old/a.txt": "Pay", "staffing.txt": "Pay"})
    await add(library, root / "staff", STAFF)
    assert await found(library, "pay", PUBLIC) == ["staffing.txt"]

    arguments = "docs", "add", root, "--visible-in", "general"
    assert "Passed over staff, which" in (await asyncio.to_thread(backscroll, *arguments))[1]
    await library.sync()
    assert await found(library, "pay", PUBLIC) == ["staffing.txt"]
    assert sorted(await found(library, "pay")) == ["old/a.txt", "staffing.txt"]


async def test_they_go_with_their_channel_and_come_back_with_a_backup(library, root, tmp_path):
    await store(library, message(1, "hello"))
    await add(library, root, GENERAL, {"faq.md": FAQ})
    path = tmp_path / "backup.zip"
    await asyncio.to_thread(write_backup, library.database.url, path, lambda _: None)

    async def restore():
        await restore_backup(library.database, library.clock, path, lambda _: None, overwrite=True)
        await library.sync()

    await library.writer.erase_server(SERVER)
    assert await counts(library) == [0, 0, 0]
    await restore()
    assert await found(library, "kiln") == ["faq.md › Kiln"]

    await add(library, root, STAFF)
    await restore()
    assert await found(library, "kiln", PUBLIC) == []

    await library.rules.exclude(GENERAL)
    await restore()
    assert await counts(library) == [0, 0, 0]

    await add(library, root, STAFF)
    await library.writer.delete_channel(STAFF)
    assert await counts(library) == [0, 0, 0]


async def test_an_assistant_gets_a_link_and_can_read_a_section_only_in_scope(library, root):
    await store(library)
    await add(library, root, STAFF, {"faq.md": FAQ})

    async def call(scope, tool, **arguments):
        toolbox = Toolbox(library, scope, QUESTION, Sources(links=True), UTC)
        return (await toolbox.call(tool, arguments, 5000)).text

    text = await call(EVERYWHERE, "search_messages", phrasings=["kiln"])
    head, handle, body = re.fullmatch(r"(.*)\n(\S+) section: (.*)", text).groups()
    assert head == f"Document: faq.md › FAQ › Kiln {SITE}/faq.md#kiln"
    assert body == "The kiln fires on Fridays."
    assert await call(EVERYWHERE, "get_message_context", message=handle) == text
    assert await call(PUBLIC, "get_message_context", message=handle) == "No such message."
    assert "kiln" not in await call(EVERYWHERE, "list_messages", after=f"{LONG_AGO:%Y-%m-%d}")


def test_the_commands(backscroll, tmp_path, root, monkeypatch):
    from tests.fakes import exports

    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    exported = [exports.export([exports.message(1, "hi")]), exports.thread([], 31, name="Why?")]
    for number, each in enumerate(exported):
        exports.write(tmp_path / f"in/{number}.json", each)
    backscroll("import", tmp_path / "in")
    write(root, {"faq.md": FAQ, "sub/a.pdf": pdf(["Wear goggles."]), "logo.png": b""})

    def docs_add(folder="docs", channel="general", *more):
        return backscroll("docs", "add", folder, "--visible-in", channel, *more)

    status, out, err = docs_add()
    assert (status, err) == (0, "")
    assert re.match(r"Read 2 documents in 3 sections in .* s: 2 new, 0 changed, 0 removed", out)
    out = backscroll("ask", "When does the kiln fire?")[1]
    assert out.endswith(
        "faq.md › Kiln [1]\n  Document: The kiln fires on Fridays.\n\n[1] Document faq.md › Kiln\n"
    )

    docs_add(root, "#general", "--base-url", SITE)
    write(root, {"sub/a.pdf": pdf(["Secret"], encrypted=True)})
    status, out, err = docs_add()
    assert (status, "0 new, 0 changed, 0 removed" in out) == (1, True)
    assert re.fullmatch(r"sub/a.pdf is encrypted; .* earlier version is still in use.\n", err)
    [hit] = json.loads(backscroll("search", "goggles", "--json")[1])["hits"]
    assert (hit["link"], hit["author"], hit["sent_at"]) == (f"{SITE}/sub/a.pdf#page=1", None, None)

    assert backscroll("docs")[2] == "Missing command. See `backscroll docs --help`.\n"
    assert "whole name" in docs_add("docs", "gen")[2]
    assert "is a thread" in docs_add("docs", "Why?")[2]
    root.rename(tmp_path / "elsewhere")
    assert "is not a folder" in docs_add()[2]
    root.mkdir()
    assert "nothing was changed" in docs_add()[2]
    assert "2 documents in 3 sections, visible in #general" in backscroll("docs", "list")[1]

    root.rmdir()
    assert "has not been added" in backscroll("docs", "remove", "doc")[2]
    assert backscroll("docs", "remove", "docs/")[1].startswith("Removed 2 documents.")
    assert backscroll("search", "goggles")[1] == "Nothing matched.\n"

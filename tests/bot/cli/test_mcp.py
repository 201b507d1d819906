import asyncio
import re
import sys
from dataclasses import replace
from datetime import UTC
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from bot.cli.mcp import _Served
from searchlib import Channel, ChannelKind
from tests.tools.history import (
    GENERAL,
    HELP,
    SERVER,
    SPY,
    STAFF,
    START,
    THREAD,
    message,
    store,
)

PRIVATE, LATER = 14, 15


def link(channel, number):
    return f"https://discord.com/channels/{SERVER}/{channel}/{number}"


@pytest.fixture
async def stored(library):
    await store(
        library,
        message(1, f"widget one, see <#{STAFF}>"),
        message(2, "widget two", THREAD),
        message(3, "widget zorblax", STAFF, SPY),
    )
    private = Channel(PRIVATE, SERVER, "zorblax appeal", ChannelKind.PRIVATE_THREAD, HELP)
    await library.writer.put_channels([private])
    await library.writer.put_messages([message(4, "widget zorblax", PRIVATE, SPY)])


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    return f"Error: {content.text}" if result.is_error else content.text


async def test_a_client_started_elsewhere_reads_the_chosen_channels_beside_a_running_bot(
    stored, library, database_url, tmp_path
):
    settings = (
        f"DATABASE_URL={database_url}\nBACKSCROLL_DATA_DIR={tmp_path}\nEMBEDDINGS_ENABLED=false\n"
    )
    (tmp_path / ".env").write_text(settings)
    options = ["--channel", "general", "--channel", "#help", "--folder", str(tmp_path)]
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "bot", "mcp", *options],
        env={"PYTHONPATH": str(Path(__file__).parents[3])},
        cwd="/",
    )
    bot = asyncio.create_task(library.run())
    async with Client(command) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
            ["search_messages", "get_message_context", "list_messages", "lookup"], True
        )

        async def found():
            searched = await call(client, "search_messages", phrasings=["widget"])
            listed = await call(client, "list_messages")
            both = [
                dict(re.findall(r"^(https\S+) .*?: (.*)", t, re.MULTILINE))
                for t in (searched, listed)
            ]
            assert both[0] == both[1]
            return both[0]

        assert await found() == {
            link(GENERAL, 1): "widget one, see #unknown",
            link(THREAD, 2): "widget two",
        }
        assert "widget two" in await call(client, "get_message_context", message=link(THREAD, 2))
        assert "text #general" in await call(client, "lookup", name="gen")
        for tool, key, hidden, missing in [
            ("search_messages", "phrasings", "zorblax", "nothing"),
            ("list_messages", "channel", "zorblax-staff", "nowhere"),
            ("get_message_context", "message", link(STAFF, 3), link(STAFF, 77)),
            ("get_message_context", "message", link(PRIVATE, 4), link(PRIVATE, 77)),
            ("lookup", "name", "zorbl", "nothing"),
        ]:
            replies = [await call(client, tool, **{key: each}) for each in (hidden, missing)]
            assert replies[0] == replies[1]
        assert (await call(client, "list_messages", limit="many")).startswith("Error: limit")

        await library.writer.put_channels([Channel(LATER, SERVER, "new", ChannelKind.THREAD, HELP)])
        edited = replace(message(2, "widget edited", THREAD), edited_at=START)
        await library.writer.put_messages([edited, message(5, "widget five", LATER)])
        (tmp_path / ".env").write_text(f"{settings}EXCLUDED_CHANNELS={GENERAL:018}\n")
        assert await found() == {link(THREAD, 2): "widget edited", link(LATER, 5): "widget five"}
        await library.rules.exclude(HELP)
        assert await found() == {}
    bot.cancel()


async def test_a_cut_list_goes_on_from_a_link_and_a_private_thread_can_be_chosen(
    stored, library, environment
):
    for chosen, expected in ((None, [4, 3, 2, 1]), (frozenset({HELP, PRIVATE}), [4, 2])):
        async with Client(_Served(library, chosen, UTC).server()) as client:
            read, past = [], [None]
            while past:
                text = await call(client, "list_messages", limit=1, past=past[0])
                read += map(int, re.findall(r"^https\S+/(\d+) ", text, re.MULTILINE))
                past = re.findall(r"past=(\S+)", text)
            assert read == expected


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ([], "--channel NAME or --all"),
        (["--all", "--channel", "general"], "--channel NAME or --all"),
        (["--channel", "staff"], "whole name"),
        (["--all", "--folder", "nowhere"], "does not exist"),
    ],
)
async def test_it_serves_nothing_unless_told_exactly_what(stored, backscroll, options, remedy):
    status, out, err = await asyncio.to_thread(backscroll, "mcp", *options)
    assert (status > 0, out, remedy in err) == (True, "", True), err

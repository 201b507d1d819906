"""A small stored server for tests that need no Discord."""

from datetime import UTC, datetime, timedelta

from searchlib import Author, Channel, ChannelKind, Message, Result, Scope, Server

SERVER = 1
GENERAL, HELP, THREAD, STAFF = 10, 11, 12, 13
PUBLIC = Scope(frozenset({GENERAL, HELP, THREAD}))
EVERYWHERE = Scope(PUBLIC.channel_ids | {STAFF})
ADA, BO, SPY = Author(101, "Ada", "ada_l"), Author(102, "Bo"), Author(103, "Zorblax")
START = datetime(2026, 12, 1, 12, tzinfo=UTC)
CHANNELS = [
    Channel(GENERAL, SERVER, "general", topic="Anything goes"),
    Channel(HELP, SERVER, "help", topic=f"Escalate to <#{STAFF}>"),
    Channel(THREAD, SERVER, "help with builds", ChannelKind.THREAD, HELP, tags=("solved",)),
    Channel(STAFF, SERVER, "zorblax-staff", topic="zorblax topic"),
]


def message(number, text, channel=GENERAL, author=ADA, **fields):
    """A message that was sent `number` minutes after START, and has that number as its id."""
    return Message(number, channel, author, text, START + timedelta(minutes=number), **fields)


def result(number, text, channel="general", author="Ada", **fields):
    defaults = {
        "server_id": SERVER,
        "channel_id": GENERAL if channel == "general" else HELP,
        "author_id": 101,
        "sent_at": START,
        "reply_to": None,
        "pinned": False,
        "outdated": False,
        "revision": 1,
    }
    return Result(number, channel=channel, author=author, text=text, **defaults | fields)


async def store(library, *messages):
    await library.writer.put_servers([Server(SERVER, "Test")])
    await library.writer.put_channels(CHANNELS)
    await library.writer.put_messages(messages)
    await library.sync()

import asyncio
from datetime import UTC, datetime

from searchlib import Author, Channel, Message, Server
from tests.fakes.gemini import FakeGemini
from tests.fakes.note_taker import faithful


async def test_the_command_line_summarises_imports_with_and_without_a_model(
    library, backscroll, monkeypatch
):
    def summary(*options):
        return asyncio.to_thread(backscroll, "summary", *options)

    assert "Nothing is stored" in (await summary())[2]
    await library.writer.put_servers([Server(1, "Town")])
    await library.writer.put_channels([Channel(10, 1, "general"), Channel(11, 1, "help")])
    sent_at, ana = datetime(2025, 12, 1, 12, tzinfo=UTC), Author(5, "Ana")
    await library.writer.put_messages(
        Message(100 + channel, channel, ana, f"NEWS \x1b[2J{channel}", sent_at, confirmed=False)
        for channel in (10, 11)
    )

    status, out, err = await summary()
    assert (status, "No messages" in out, "--period 2025-12-01" in err) == (0, True, True)
    status, _, err = await summary("--period", "soon")
    assert (status, len(err.splitlines())) == (1, 1)

    _, out, _ = await summary("--channel", "#general", "--period", "2025-12-01")
    assert "Summary of #general" in out
    assert "no language model is set up" in out
    assert "https://discord.com/channels/1/10/110" in out
    assert "\x1b" not in out
    assert "/11/" not in out

    async with FakeGemini() as model:
        model.always(faithful)
        for name, value in {**model.settings, "embeddings_enabled": "false"}.items():
            monkeypatch.setenv(name.upper(), str(value))
        _, out, _ = await summary("--period", "december 2025")
    assert "Topics\n- NEWS 10 [1]\n- NEWS 11 [2]" in out

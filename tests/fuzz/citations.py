"""Whatever a model writes, no made-up link is live and no word of a spoiler shows."""

import re
from datetime import UTC, datetime

from bot.assistant.citations import cite
from bot.assistant.lines import Cited, dump, load
from bot.assistant.summaries.notes import arrange, read_notes
from bot.posting.render import parts
from searchlib import Result
from tests.fakes.discord_markdown import seen
from tools.sources import Sources

KNOWN = "https://known.example/page"
SENT = datetime(2026, 12, 1, tzinfo=UTC)
MESSAGES = [
    Result(number, 1, 10, "general", 7, "Ana", SENT, text, None, False, False, 1)
    for number, text in ((501, f"see {KNOWN}"), (502, "it was ||Quirrell||"))
]
LINKS = {KNOWN, *(message.link for message in MESSAGES)}
PIECES = [
    *"\\*_~|`[]()<>:/\n \0",
    *("`", "```", "```", "``", "```sh\n", "**", "**", "||", "||", "~~", "](", "> ", "- ", "# "),
    *("[m1]", "[m2]", "[m9]", "⟦9⟧", "http", "://", "//", "evil.example", "http://evil.example"),
    *(KNOWN, " Quirrell ", "<:https:123456789012345678>", "@everyone", "word " * 90, "x\n" * 200),
]
SEEDS = [
    bytes(map(PIECES.index, pieces))
    for pieces in (
        ["`", "http://evil.example", "`", " ", KNOWN, " ", "[m1]"],
        ["**", "`", "**", " ", "http://evil.example", "`", "[m1]"],
        ["> ", "```sh\n", "http://evil.example", "\n", "```", "[m2]"],
        ["**", " Quirrell ", "||", "**", "`", " Quirrell ", "||", "`", "[m2]"],
        ["```sh\n", *["x\n" * 200] * 6, "http://evil.example", "\n", "```", "[m1]"],
        ["<:https:123456789012345678>", "//", "evil.example", "[m1]"],
    )
]


def check(data: bytes) -> None:
    """Each byte picks a piece of the model's text."""
    text = "".join(PIECES[pick % len(PIECES)] for pick in data[:40])
    sources = Sources()
    for message in MESSAGES:
        sources.handle(message)
    for lines in (cite(text, sources), arrange(read_notes(text, sources), lambda _: False)):
        assert load(dump(lines)) == tuple(lines)
        for part in parts(Cited(tuple(lines), {each.id: each for each in MESSAGES})):
            assert 0 < len(part.content) <= 2000, text
            assert not re.search(r"⟦|@everyone", part.content), (text, part.content)
            shown = seen(part.content)
            assert set(shown.links) <= LINKS, (text, part.content)
            assert "Quirrell" not in shown.open, (text, part.content)

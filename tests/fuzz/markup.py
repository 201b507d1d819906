"""However a member's text is cut and shown, its spoilers stay covered and nothing else is live."""

import re

from bot.posting.markup import escape, escape_name, highlight, shorten
from bot.posting.splitting import split
from searchlib.text import spoilers
from searchlib.text.passages import cut
from tests.fakes.discord_markdown import seen

SECRET = "§"
PIECES = [
    *"\\*_~|`[]()<>#-@:\n a.\u202e",
    *("||", "||", "||", "```", "``", "word ", "https://", "x.org/", "@everyone", "> ", "- "),
    *("\n[file: a]\n", "\n[file: SPOILER_a]\n", "\n[forwarded from someone else]\n"),
]
SEEDS = [
    bytes([3, 9, *map(PIECES.index, pieces)])
    for pieces in (
        ["word ", "||", "a", "word ", "||", "a"],
        ["`", "word ", "`", "||", "a", "||", "`", "a", "`"],
        ["a", "||", "\n[file: SPOILER_a]\n", "a", "||", "word "],
        ["||", "https://", "x.org/", "a", "|", "word ", "\\", "||"],
    )
]


def check(data: bytes) -> None:
    """The first two bytes place the cuts, and each other one picks a piece of the text."""
    start, chars, *picks = data[:120].ljust(2, b"\0")
    typed = "".join(PIECES[pick % len(PIECES)] for pick in picks)
    # Every hidden "a" becomes a sign that the open text lacks.
    letters = list(typed)
    for stretch in spoilers.read(typed):
        if stretch.hidden:
            for letter in re.finditer(r"\ba\b", stretch.text):
                letters[stretch.start + letter.start()] = SECRET
    text = "".join(letters)

    passage = cut(text, chars + 1, start)
    short = shorten(text, chars + 1)
    assert len(short) <= chars + 1
    line = spoilers.one_line(passage, "a`||b: ", " `||")
    for each in (text, passage, short, line, cut(line, start + 1), spoilers.covered(text)):
        bold = highlight(each, [(start, start + chars)])
        for markup in (escape(each), escape_name(each), bold):
            shown = seen(markup)
            assert SECRET not in shown.open, (each, markup)
            assert shown.hidden.count(SECRET) == each.count(SECRET), (each, markup)
            assert not shown.code, (each, markup)
            assert all(f"<{link}>" in markup for link in shown.links), (each, markup)
    assert not seen(escape(spoilers.covered(text))).open.count("word"), text

    parts = split(escape(text), 60)
    assert all(len(part) <= 60 for part in parts), parts
    assert SECRET not in "".join(seen(part).open for part in parts), parts
    assert "".join(parts).count(SECRET) == text.count(SECRET), parts

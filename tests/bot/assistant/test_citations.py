import re

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from bot.assistant.citations import cite, with_handles
from bot.assistant.lines import Cited, dump, excerpt, load, quote
from bot.posting.render import parts
from tests.fakes.discord_markdown import seen
from tests.tools.history import result
from tools.sources import Sources

DOCS = "https://example.org/docs_(v2)"


def shown():
    sources = Sources()
    sources.handle(result(501, f"It is in {DOCS}, I think"))
    sources.handle(result(502, "Also https://other.example/page and https://cut.example/a…"))
    return sources


def cited(text):
    return [line.text for line in cite(text, shown())]


@pytest.mark.parametrize(
    "citation",
    [
        *("[m1][m2]", "[m1, m2]", "[M1], [m2]", "(m1; m2)", "[[m1]] [^m2]", "【m1】[m9, m2]"),
        *("【m1†L1-L2】【m2:0†source】", "[cite: m1, m2]", "(see m1 and m2)", "［m1］（m2）"),
        *("[m1、m2]", "\\[m1\\][ #m2 ]", "[m1 14:03]<cite>m2</cite>"),
        "\ue200cite\ue202m1\ue202m2\ue201",
    ],
)
def test_handles_become_marks_however_a_model_writes_them(citation):
    assert cited(f"Yes {citation}.") == ["Yes⟦501⟧⟦502⟧."]


def test_a_line_that_cites_only_invented_handles_goes():
    assert cited("True [m1][m7]\nMade up [m7]\nUncited") == ["True⟦501⟧", "Uncited"]


def test_code_a_processor_and_a_forged_mark_are_not_citations():
    for text in ["Use `rows[m1]` on a Mac (M1) or (m4)", "```\nrows[m7](x)\n```"]:
        assert cited(text) == [text]
    assert cited("Secret ⟦999⟧") == ["Secret [999]"]


def test_a_code_block_stands_or_falls_with_the_line_that_cites_it():
    assert cited("Run [m1]:\n\n```sh\nmake\nmake test\n```\nOr:\n```\njust\n```\n[m2]\nEnd") == [
        "Run⟦501⟧:\n\n```sh\nmake\nmake test\n```",
        "Or:\n```\njust\n```\n⟦502⟧",
        "End",
    ]
    assert cited("```\nunclosed") == ["```\nunclosed\n```"]


@pytest.mark.parametrize(
    "url",
    [
        "https://evil.example/?q=secret",
        "HTTP://evil.example",
        "ht[m9]tps://evil.example",
        "https:evil.example",
        "www.evil.example",
        "evil.com/secret",
        "discord.gg/evil",
        "steam://evil",
        f"{DOCS}?q=secret",
        DOCS[:14],
        "https://other.example/page",  # shown, but not cited
        "https://discord.com/channels/1/13/999",
    ],
)
def test_a_url_that_no_cited_message_holds_is_removed(url):
    assert cited(f"See {url}. [m1]") == ["See ‹link removed›.⟦501⟧"]


def test_a_url_from_a_cited_message_stays_unmasked_and_leaves_with_that_message():
    assert cited(f"Yes [m1]\nSee **{DOCS}**.") == ["Yes⟦501⟧", f"See **{DOCS}**.⟦501⟧"]
    assert cited("[your bank](https://other.example/page) [m2]") == [
        "your bank: https://other.example/page⟦502⟧"
    ]
    assert cited("[a](\nhttps\\://x)")[0] == "[a] ("
    assert cited("https://cut.example/a… [m2]") == ["‹link removed›⟦502⟧"]


@pytest.mark.parametrize(
    "text", ["{url}<:secret:123456789012345678>", '\\`{url}"secret`', "\\`{url}>secret`"]
)
def test_nothing_can_be_joined_to_a_url_that_stays(text):
    sources, url = shown(), "https://other.example/page"
    lines = cite(f"{text.format(url=url)} [m2]", sources)
    [part] = parts(Cited(lines, {message.id: message for message in sources}))
    assert "secret" not in re.search(rf"{url}[^\s<]*", part.content)[0]


def test_a_url_in_a_name_is_no_link():
    message = result(501, f"see {DOCS}", author="https://evil.example")
    lines = (quote(message), excerpt("title", message, [message]))
    [part] = parts(Cited(lines, {501: message}))
    assert part.content.count(f"<{DOCS}>") == 2
    assert "://evil" not in part.content


def test_lines_survive_storage_and_take_the_handles_of_a_later_request():
    later = Sources()
    later.handle(result(502, "b"))
    lines = load(dump(cite("One [m1]\nTwo [m1][m2].", shown())))
    assert with_handles(lines, later) == "One\nTwo [m1]."


PIECES = [
    *("[m1]", "[m2]", "[m9]", "ht", "tps", "https", ":", "/", "//", "\\", "evil.example", DOCS),
    *("[", "]", "(", ")", "](", "<", ">", "`", "```", "\n", " ", "@", "everyone", "\u200b", "\0"),
    *("⟦9⟧", "https://other.example/page", "<@123456789012345678>", "word " * 150),
]


@hypothesis_settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_whatever_a_model_writes_the_only_urls_outside_code_are_citations_and_their_own(pieces):
    sources = shown()
    lines = cite("".join(pieces), sources)
    for part in parts(Cited(lines, {message.id: message for message in sources})):
        assert 0 < len(part.content) <= 2000
        rest = re.sub(
            r"<t:\d+:d> \[Jump]\(<https://discord.com/channels/1/10/50[12]>\)", "", part.content
        )
        assert not re.search(r"@everyone|<@\d|⟦", rest)
        for code in sorted(seen(part.content).code, key=len, reverse=True):
            rest = re.sub(rf"(?<=[`\n]){re.escape(code)}(?=\n?`)", " ", rest)
        rest = rest.replace(DOCS, "URL").replace("https://other.example/page", "URL")
        assert not re.search(r"://|]\(\s*<?(URL|[^\s()]*:)|URL[\w/]", rest)

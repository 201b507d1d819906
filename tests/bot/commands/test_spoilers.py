"""Spoilers and code, judged by what Discord would show."""

import random
from datetime import UTC

import discord
import pytest

from bot.assistant.citations import cite
from bot.assistant.lines import Cited, dump, excerpt, load, quote
from bot.assistant.summaries.material import Notes, write
from bot.assistant.summaries.notes import arrange, read_notes
from bot.commands.search_render import pages
from bot.mirror.convert import _component_texts
from bot.mirror.text import Attachment, Embed, MessageParts, compose_text
from bot.posting.delivery import echoed, framed
from bot.posting.markup import escape, highlight
from bot.posting.render import parts
from searchlib import Coverage, FoundBy, Hit, Mode, Query, SearchResponse
from searchlib.text.passages import cut
from tests.bot.commands.ask_world import SEARCH, citing, world
from tests.fakes.discord_markdown import seen
from tests.fuzz import citations, markup
from tests.tools.history import result
from tools.sources import Sources

COMMAND = "curl http://localhost:8551"


def sources_of(*texts):
    sources = Sources()
    for number, text in enumerate(texts, 501):
        sources.handle(result(number, text))
    return sources


def posted(lines, sources):
    cited = Cited(tuple(lines), {message.id: message for message in sources})
    return [seen(part.content) for part in parts(cited)]


def answered(text, *texts):
    sources = sources_of(*texts)
    [shown] = posted(cite(text, sources), sources)
    return shown


def summarised(text, *texts):
    sources = sources_of(*texts)
    [shown] = posted(arrange(read_notes(text, sources), lambda _: False), sources)
    return shown


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("it was ||him|| and ||her\ntoo||", "himher\ntoo"),
        ("a || b", ""),
        ("`a || b || c` and ```\nd || e || f\n```", ""),
        ("`a || b` then ||c||", "c"),
        (r"\|\|a\|\|", ""),
        ("||run `it`||", "run `it`"),
        ("see\n[file: a.sh] \nx || y || z", ""),
        ("a || b\n[file: SPOILER_end.txt] \nx || y", "x || y"),
    ],
)
def test_spoilers_are_read_as_discord_reads_them(text, hidden):
    assert seen(escape(text)).hidden == hidden


def test_every_passage_hides_what_the_whole_text_hides():
    text = "a `b || c` ||XX XX|| d ``e`` ||X|| `f`\n[file: SPOILER_g] X\nX `X` || X"
    for start in range(len(text)):
        for chars in range(1, len(text) - start + 1):
            shown = seen(escape(cut(text, chars, start)))
            assert "X" not in shown.open
            assert shown.hidden.count("X") == text[start : start + chars].count("X")
            assert not set("abcdef") & set(shown.hidden)


def test_a_match_is_bold_inside_its_spoiler():
    assert highlight("so ||he dies|| then", [(8, 19)]) == "so ||he **dies**||** then**"


def test_a_hit_and_its_context_stay_covered_however_they_are_shortened():
    text = f"the end: ||{'Quirrell * ' * 300}||"
    hit = Hit(result(502, text), FoundBy.TEXT, 1, (result(501, text),))
    [page] = pages(
        Query(("quirrell",)), SearchResponse((hit,), Mode.KEYWORD, (), None, Coverage(), 1)
    )
    assert "Quirrell" in seen(page).hidden
    assert "Quirrell" not in seen(page).open


@pytest.mark.parametrize("author", ["Ana", "a||b", "a`b"])
def test_no_name_uncovers_a_quotation_or_an_excerpt(author):
    message = result(501, "it was ||Quirrell||, `see`", author=author)
    [shown] = posted([quote(message), excerpt("title", message, [message])], [message])
    assert shown.hidden == "Quirrell" * 2


def test_an_echoed_question_is_covered_where_it_is_cut():
    echo = echoed(f"why ||{'Quirrell ' * 90}||?", "A||na", public=True)
    [part] = parts(framed(Cited((), {}), echo, public=True))
    assert "Quirrell" in seen(part.content).hidden
    assert "Quirrell" not in seen(part.content).open


@pytest.mark.parametrize(
    ("carriers", "hidden"),
    [
        (MessageParts(attachments=(Attachment("SPOILER_a.txt", "", "he\ndies"),)), "he\ndies"),
        (MessageParts(attachments=(Attachment("a.png", "he dies", spoiler=True),)), "he dies"),
        (MessageParts("a || b", embeds=(Embed(description="||he dies||"),)), "he dies"),
        (MessageParts("a || b", forwards=(MessageParts("||he dies||"),)), "he dies"),
        (MessageParts("||http://a.b||", (Embed("He dies", preview=True),)), "http://a.bHe dies"),
    ],
)
def test_what_discord_covers_besides_the_content_is_covered(carriers, hidden):
    assert seen(escape(compose_text(carriers, {}))).hidden == hidden


@pytest.mark.parametrize("shown", [answered, summarised])
@pytest.mark.parametrize(
    ("written", "hidden"),
    [
        ("In the book, Quirrell is the traitor [m1].", "Quirrell is the traitor"),
        ("In the book: **QUIRRELL** [m2]", "QUIRRELL"),
        ("In the book, ||the teacher [m1] did it||", "the teacher did it"),
        ("In the book `who=quirrell` [m1]", "who=quirrell"),
        ("In the book there are traitors [m1]", "traitors"),
        ("In the book, no [m3]", "no"),
        ("In the book, no [m2]", ""),
        ("In the book, Quirrell teaches [m4]", ""),
    ],
)
def test_a_spoiler_that_a_model_repeats_is_covered(shown, written, hidden):
    texts = ["so ||Quirrell is the traitor||", "a book", "does he? ||no||", "Quirrell teaches"]
    result = shown(written, *texts)
    assert result.hidden == hidden
    assert "In the book" in result.open


def test_a_spoiler_in_a_script_without_spaces_is_covered():
    assert "田中" not in answered("それは田中です [m1]", "犯人は||田中||").open


def test_a_stored_note_brings_its_spoiler_to_the_next_request():
    first = sources_of("who was it?", "||Quirrell||")
    notes = load(dump(read_notes("topic: It was Quirrell [m1]", first)))
    assert (notes[0].linked_ids, notes[0].source_ids) == ((501,), (501, 502))
    later = Sources()
    write([Notes("notes", notes)], {message.id: message for message in first}, later, UTC)
    [shown] = posted(read_notes("topic: Quirrell did it [m1]", later), later)
    assert shown.hidden == "Quirrell"


def test_a_spoiler_in_a_shorter_passage_of_a_message_is_remembered():
    sources = sources_of("…so ||Quirrell||…")
    sources.handle(result(501, "a longer passage from the start of it…"))
    [shown] = posted(cite("It was Quirrell [m1]", sources), sources)
    assert shown.hidden == "Quirrell"


async def test_a_questions_spoiler_is_covered_in_its_echo_its_progress_and_its_answer(run_bot):
    async with world(run_bot) as w:
        w.model.script(SEARCH, citing("is Friday", "The release is Friday"))
        asked = await w.ana.slash(w.general, "ask", question="When is ||release||?", public=True)
        assert seen(asked.response.content).hidden == "release" * 2
        assert "||Searching for “release date”||…" in str([r.json for r in w.sim.http_requests])


def test_a_spoiler_container_covers_its_text():
    data = {"type": 17, "spoiler": True, "components": [{"type": 10, "content": "he ||dies||"}]}
    assert list(_component_texts([discord.Container(data, None)])) == ["||he dies||"]


def test_a_long_spoiler_is_covered_in_every_message_and_where_a_note_is_cut():
    sources, text = sources_of("a"), f"- So ||{'secret ' * 900}|| [m1]"
    messages = posted(cite(text, sources), sources)
    assert len(messages) > 3
    assert sum(each.hidden.count("secret") for each in messages) == 900
    assert "secret" not in summarised(text, "a").open


@pytest.mark.parametrize("shown", [answered, summarised])
@pytest.mark.parametrize(
    "written",
    [
        f"Run `{COMMAND}` [m1]",
        f"Run ``{COMMAND}`` [m1]",
        f"- **Run `{COMMAND}`** [m1]",
        f"Run [m1]:\n```sh\n{COMMAND}\n```",
        f"> Run [m1]: ```{COMMAND}```",
        f"2*3 and a ` [m1]\nRun `{COMMAND}` or 3*2 [m1]",
    ],
)
def test_a_command_stays_whole_and_is_no_link(shown, written):
    result = shown(written, "a")
    assert result.code == [COMMAND]
    assert all(link.startswith("https://discord.com/channels/") for link in result.links)


def test_a_models_formatting_is_kept():
    sources, text = sources_of("a"), "# Fix\n- **Yes**: *do* it, ~~not~~ __that__\n> **注意**です"
    [part] = parts(Cited(cite(text, sources), {}))
    assert part.content == text


def test_a_note_links_four_sources_and_records_all():
    sources = sources_of(*"abcdef")
    [note] = read_notes("topic: Tea [m1][m2][m3][m4][m5][m6]", sources)
    [part] = parts(Cited((note,), {message.id: message for message in sources}))
    assert len(seen(part.content).links) == 4
    assert part.lines[0].source_ids == tuple(range(501, 507))


@pytest.mark.parametrize("harness", [markup, citations])
def test_random_markup_keeps_the_fuzzers_invariants(harness):
    generator = random.Random(1)
    for _ in range(150):
        harness.check(generator.randbytes(generator.randrange(30)))

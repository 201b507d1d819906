import json
from datetime import UTC, datetime
from functools import partial

import pytest

from bot.mirror.exports import stream
from bot.mirror.exports.files import ExportError, ExportFile
from bot.mirror.exports.reader import open_export, read_messages
from bot.mirror.text import persona
from searchlib import Author, ChannelKind, Message
from tests.fakes.exports import (
    GENERAL,
    SERVER,
    bot_account,
    export,
    message,
    thread,
    user,
    webhook,
    write,
)

NOW = datetime(2026, 1, 1, tzinfo=UTC)
SAMPLE = export([message(1, "naïve 🌱"), message(2, "привет"), message(3, "last")])


def on_disk(path):
    return ExportFile(path, path.stat().st_size, partial(path.open, "rb"))


def read(path):
    """The messages that were kept, and the problem if there was one."""
    kept = []
    try:
        items = read_messages(open_export(on_disk(path), NOW), lambda _: None)
        kept.extend(each for each in items if isinstance(each, Message))
    except ExportError as error:
        return kept, str(error)
    return kept, None


@pytest.fixture
def path(tmp_path):
    return tmp_path / "Allotments - general [30].json"


@pytest.fixture
def convert(path):
    def convert(*messages):
        kept, problem = read(write(path, export(list(messages))))
        assert problem is None
        return kept

    return convert


def test_a_message_keeps_every_field(path):
    source = message(
        5,
        "thanks @Bo Bo",
        type="Reply",
        timestamp="2025-03-01T19:00:00.31-05:00",
        timestampEdited="2025-03-02T01:00:00+00:00",
        isPinned=True,
        author=bot_account("ana", 7, nickname="Ana B"),
        attachments=[{"id": "1", "url": "x", "fileName": "plan.pdf", "fileSizeBytes": 1}],
        mentions=[user("bo", 8, nickname="Bo Bo")],
        reference={"messageId": "4", "channelId": "30", "guildId": None},
    )
    write(path, export([source], exported_at="2025-04-01T00:00:00.3900215+00:00"))
    expected = Message(
        5,
        GENERAL,
        Author(7, "Ana B", "ana", bot=True),
        "thanks @Bo Bo\n[file: plan.pdf]",
        sent_at=datetime(2025, 3, 2, 0, 0, 0, 310_000, UTC),
        edited_at=datetime(2025, 3, 2, 1, tzinfo=UTC),
        reply_to=4,
        mentions=(8,),
        pinned=True,
        has_file=True,
        confirmed=False,
        seen_at=datetime(2025, 4, 1, 0, 0, 0, 390_021, UTC),
    )
    assert read(path) == ([expected], None)


def test_only_what_people_and_commands_wrote_is_kept(convert):
    kinds = ["Default", "reply", "19", "20", "23", "ChannelPinnedMessage", "GuildMemberJoin"]
    kinds += ["ThreadCreated", "8", "21", "24", "46"]
    kept = convert(
        *(message(n, kind, type=kind) for n, kind in enumerate(kinds, 1)), message(99, " ")
    )
    assert [each.text for each in kept] == kinds[:5]


def test_a_forward_is_no_reply_and_is_not_the_forwarders_words(convert):
    forwarded = {"timestamp": "2025-01-01T00:00:00Z", "content": "frost tonight", "embeds": []}
    reference = {"type": "Forward", "messageId": "4", "channelId": "99"}
    [kept] = convert(message(5, "", reference=reference, forwardedMessage=forwarded))
    assert (kept.text, kept.reply_to) == ("[forwarded from someone else]\nfrost tonight", None)


def test_an_authored_embed_is_kept_whole_and_a_preview_by_its_title(convert):
    embed = {"title": "Rota", "url": "https://example.org/rota", "description": "Who waters"}
    fields = {"fields": [{"name": "Mon", "value": "Bo"}], "footer": {"text": "v2"}}
    authored, previewed, sticker = convert(
        message(1, "", embeds=[embed | fields]),
        message(2, "https://example.org/rota", embeds=[embed]),
        message(3, "", stickers=[{"id": "1", "name": "wave"}]),
    )
    assert authored.text == "Rota\nWho waters\nMon: Bo\nv2"
    assert previewed.text == "https://example.org/rota\n[link: Rota]"
    assert sticker.text == "[sticker: wave]"


def test_raw_mentions_are_named(convert):
    bo = user("bo", 8, nickname="Bo", roles=[{"id": "9", "name": "Mods"}])
    [kept] = convert(message(1, "<@8> and <@&9> see <#30>", mentions=[bo]))
    assert kept.text == "@Bo and @Mods see <#30>"


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("GuildPublicThread", ChannelKind.THREAD), ("GuildPrivateThread", ChannelKind.PRIVATE_THREAD)],
)
def test_a_threads_category_is_its_channel(path, kind, expected):
    post, parent = open_export(
        on_disk(write(path, thread([], 40, 31, "help", type=kind))), NOW
    ).channels
    assert (post.kind, post.parent_id, parent.id, parent.name) == (expected, 31, 31, "help")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode() + b"\r\n",
        lambda text: json.dumps(json.loads(text)).encode(),
        lambda text: json.dumps(dict(reversed(json.loads(text).items()))).encode(),
        lambda text: text.replace('"id": "1"', '"id": 1').encode(),
    ],
    ids=["bom", "utf-16", "crlf", "escaped", "header last", "numeric id"],
)
def test_a_file_saved_another_way_reads_the_same(path, save):
    clean = read(write(path, SAMPLE))
    path.write_bytes(save(path.read_text(encoding="utf-8")))
    assert read(path) == clean
    assert len(clean[0]) == 3


def test_a_file_cut_at_any_byte_keeps_its_whole_messages(path):
    items = [json.dumps(each, ensure_ascii=False).encode() for each in SAMPLE["messages"]]
    whole = json.dumps(SAMPLE, ensure_ascii=False).encode()
    ends = [whole.index(item) + len(item) for item in items]
    for size in range(whole.index(b'"messages": [') + 13, len(whole)):
        path.write_bytes(whole[:size])
        kept, problem = read(path)
        assert len(kept) == sum(end <= size for end in ends)
        assert f"is cut off. Whole messages kept: {len(kept)}." in problem


@pytest.mark.parametrize(
    ("tail", "words"),
    [
        (b"\0" * 9000, "not valid JSON"),
        (b"[" * 100_000, "nested hundreds"),
        (b'{"content": "' + b"x" * 1_100_000, "over the limit of 1 MB"),
        (b" " * 5000 + b'{"content": "caf\xe9 au lait"}', "not UTF-8"),
    ],
    ids=["zeros", "deep", "huge", "latin-1"],
)
def test_damage_keeps_what_came_before_it(path, tail, words, monkeypatch):
    monkeypatch.setattr(stream, "MAX_MESSAGE_MB", 1)
    path.write_bytes(json.dumps(SAMPLE).encode().split(b'{"id": "3"')[0] + tail)
    kept, problem = read(path)
    assert [each.id for each in kept] == [1, 2]
    assert words in problem


def test_a_faulty_message_is_named_and_the_rest_are_kept(path):
    faulty = [message(2, "secret", timestamp="Tuesday"), None, message(3, "x", id=str(2**63))]
    kept, problem = read(write(path, export([message(1, "a"), *faulty, message(4, "b")])))
    assert [each.id for each in kept] == [1, 4]
    assert "number 2 in the file (timestamp: " in problem
    assert "and 2 more" in problem


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"id": "0"}, "greater than 0"),
        ({"author": {"id": "7", "name": "n" * 201}}, "at most 200 characters"),
        ({"embeds": [{"description": "x" * 1_000_000}]}, "limit of 1,000,000 characters"),
    ],
    ids=["id", "name", "text"],
)
def test_a_message_that_the_store_would_refuse_costs_no_other(path, fields, words):
    kept, problem = read(write(path, export([message(1, "a") | fields, message(2, "b")])))
    assert [each.id for each in kept] == [2]
    assert words in problem


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (json.dumps(export([], server_id=0, type="DirectTextChat")), "direct messages"),
        (json.dumps(export([], type="DirectGroupTextChat")), "direct messages"),
        ("AuthorID,Author,Date,Content\n1,a,b,c", "CSV, .* `-f Json`"),
        ('"AuthorID";"Author";"Date"', "CSV"),
        ('<!DOCTYPE html><html lang="en">', "HTML .* `-f Json`"),
        ("=" * 62 + "\r\nGuild: Allotments", "plain text"),
        ('[{"ID": 1, "Timestamp": "2020", "Contents": "hi"}]', "personal data package"),
        ("ID,Timestamp,Contents,Attachments", "personal data package"),
        ('{"123456789012345678": "general in X"}', "personal data package"),
        ('{"id": "12", "type": 0, "name": "x", "guild": {"id": "1"}}', "personal data package"),
        ("PK\x03\x04", "Unpack it"),
        ("", "is empty"),
        ('{"name": "left-pad", "messages": []}', "not a DiscordChatExporter"),
        ('{"a":' * 100_000, "not a DiscordChatExporter"),
        ('{"guild": {"id": "1", "na', "cut off before any message"),
        (json.dumps(export([], id="general")), r"faulty header \(channel.id"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_of_another_kind_is_named(path, content, words):
    path.write_text(content)
    with pytest.raises(ExportError, match=words):
        open_export(on_disk(path), NOW)


def test_an_undated_export_is_as_old_as_its_last_activity_and_none_is_from_the_future(path):
    edited = message(1, "a", timestampEdited="2025-06-01T00:00:00+00:00")
    calendar = message(2, "b", embeds=[{"timestamp": "2025-12-25T00:00:00+00:00", "title": ""}])
    undated = open_export(on_disk(write(path, export([edited, calendar]))), NOW)
    assert undated.seen_at == datetime(2025, 6, 1, tzinfo=UTC)
    write(path, export([], exported_at="2099-01-01T00:00Z"))
    assert open_export(on_disk(path), NOW).seen_at == NOW


@pytest.mark.parametrize(
    ("escaped", "text"),
    [
        (r"a\udc00b", "ab"),
        (r"a\uD83D", "a"),
        (r"a\ud83d\u0041", "aA"),
        (r"\udf31\ud83c\udf31\ud83c", "🌱"),
        (r"a\\ud800\udc00", r"a\ud800"),
        ("a\tb", "a\tb"),
    ],
)
def test_half_an_emoji_is_dropped_wherever_it_is_and_costs_nothing_else(path, escaped, text):
    messages = [message(1, "HERE", author=user("HERE")), message(2, "next")]
    path.write_text(json.dumps(export(messages, name="HERE")).replace("HERE", escaped))
    (first, second), problem = read(path)
    assert (first.text, first.author.name, second.text, problem) == (text, text, "next", None)
    assert open_export(on_disk(path), NOW).channels[0].name == text


@pytest.mark.parametrize("number", ["9" * 5000, "1e" + "9" * 30, "0." + "1" * 5000, "NaN"], ids=len)
def test_an_absurd_number_costs_at_most_its_message(path, number):
    messages = [message(1, "a", reactions="HERE"), message(2, "b", id="HERE"), message(3, "c")]
    document = {"count": "HERE"} | export(messages)
    path.write_text(json.dumps(document).replace('"HERE"', number))
    kept, problem = read(path)
    assert [each.id for each in kept] == [1, 3]
    assert "number 2 in the file (id: " in problem


def test_a_long_string_is_scanned_a_bounded_number_of_times(path, monkeypatch):
    scanned, decode = [], stream._DECODER.raw_decode

    def counting(text, at):
        scanned.append(len(text) - at if text.startswith('{"id": "1",', at) else 0)
        return decode(text, at)

    monkeypatch.setattr(stream._DECODER, "raw_decode", counting)
    path.write_text(json.dumps(export([message(1, "a", unused="x" * 5_000_000)])))
    assert [each.text for each in read(path)[0]] == ["a"]
    assert 5_000_000 < sum(scanned) < 15_000_000


def test_where_a_chunk_ends_makes_no_difference(path, monkeypatch):
    text = json.dumps({"count": -1.25e30, **SAMPLE})
    path.write_text(text)
    clean = read(path)
    monkeypatch.setattr(stream, "CHUNK_BYTES", 1)
    for padding in range(80):
        path.write_text(" " * padding + text)
        assert read(path) == clean
    assert len(clean[0]) == 3


def test_a_webhook_is_one_person_for_each_name_as_in_the_live_mirror(convert):
    wren, finch, again = convert(
        message(1, "I will bring the ladder", author=webhook("Wren")),
        message(2, "I broke the ladder", author=webhook("Finch")),
        message(3, "through another channel's webhook", author=webhook("Wren", 901)),
    )
    assert (wren.author, finch.author) == (persona(SERVER, "Wren"), persona(SERVER, "Finch"))
    assert again.author == wren.author
    assert wren.author.id == 4652515216417435976 != finch.author.id  # as it is in existing stores


def test_what_a_bot_wrote_stays_a_bots(convert):
    kept = convert(
        message(1, "hello", author=bot_account("helper", 900)),
        message(2, "", author=webhook("CI"), embeds=[{"title": "Build passed"}]),
        message(3, "pong", author=webhook("helper"), type="20"),
        message(4, "pong", author=webhook("helper"), interaction={"id": "1", "name": "ping"}),
        message(5, "hello", author=webhook("helper") | {"roles": [{"id": "1", "name": "Bots"}]}),
    )
    assert [(each.author.id, each.author.bot) for each in kept] == [(900, True)] * 5

"""The exports reader, against a plain `json.loads` of the same bytes."""

import io
import json
from datetime import UTC, datetime
from pathlib import Path

from bot.mirror.exports import stream
from bot.mirror.exports.files import ExportError, ExportFile
from bot.mirror.exports.reader import open_export, read_messages
from searchlib.records import Message
from searchlib.store import limits
from searchlib.store.versions import version_of
from tests.fakes.exports import export, message, thread, user, webhook

NOW = datetime(2026, 1, 1, tzinfo=UTC)

_RICH = message(
    2,
    "<@8> <t:1700000000:R> `code` https://example.org 🌱",
    type="Reply",
    timestampEdited="2025-03-02T01:00:00.123-05:00",
    reference={"messageId": "1"},
    mentions=[user("bo", 8, roles=[{"id": "9", "name": "Mods"}])],
    embeds=[{"title": "t", "url": "https://example.org", "fields": [{"name": "a", "value": "b"}]}],
    forwardedMessage={"content": "frost", "attachments": [{"fileName": "a", "fileSizeBytes": 1}]},
)
SEEDS = [
    json.dumps(export([message(1, "half \udc00", author=webhook("Wren")), _RICH])).encode(),
    json.dumps(export([_RICH]), sort_keys=True, ensure_ascii=False).encode("utf-8-sig"),
    json.dumps(thread([message(41, "a")], 40, exported_at="2025-04-01T00:00:00Z")).encode(),
    json.dumps(export([message(1, "naïve")]), ensure_ascii=False).encode("utf-16"),
    b'{"n": -1.5e300, "messages": [1, [true], null, "\\ud83c\\udf31"], "m": 12345678901234567890}',
]


def check(data: bytes) -> None:
    parts, damaged = _parts(data)
    _check_against_json_loads(data, parts, damaged)
    # A file that is cut short gives the beginning of what the whole one gives.
    cut, _ = _parts(data[: len(data) * 2 // 3])
    if _text(data) is not None and len(data) >= 6:  # four bytes tell the encoding
        assert cut[:-1] == parts[: len(cut[:-1])]
    _check_records(data, parts, damaged)


def _parts(data):
    """Read in small chunks, so that values straddle them."""
    parts = []
    usual, stream.CHUNK_BYTES = stream.CHUNK_BYTES, 1 + len(data) % 7
    try:
        parts.extend(stream.read_parts(io.BytesIO(data)))
    except stream.DamageError:
        return parts, True
    finally:
        stream.CHUNK_BYTES = usual
    return parts, False


def _text(data):
    try:
        return data.decode(json.detect_encoding(data[:4]))
    except UnicodeError:
        return None


def _check_against_json_loads(data, parts, damaged):
    """The stream is damaged exactly when the whole is no JSON object, and else holds the same."""
    text = _text(data)
    if text is None:
        assert damaged
        return
    if text.count("[") + text.count("{") > 300:  # either may run out of stack first
        return
    try:
        whole = json.loads(text, parse_int=str, parse_float=str, parse_constant=str, strict=False)
    except ValueError:
        whole = None
    assert damaged == (not isinstance(whole, dict))
    if not damaged:
        rebuilt = {}
        for key, value in parts:
            if key is stream.MESSAGE:
                rebuilt["messages"] = [*rebuilt["messages"], value]
            else:
                rebuilt[key] = value
        assert rebuilt == json.loads(json.dumps(whole, ensure_ascii=False).encode(errors="ignore"))


def _check_records(data, parts, damaged):
    """Only ExportError escapes, the store takes every record, and no message goes unaccounted."""
    read = []
    try:
        found = open_export(ExportFile(Path("a.json"), len(data), lambda: io.BytesIO(data)), NOW)
        for channel in found.channels:
            ids = (channel.server_id, channel.parent_id)
            limits.check(channel.id, ids, [channel.seen_at], [channel.name], channel.topic)
        for each in read_messages(found, lambda _: None):
            read.append(each)
            if isinstance(each, Message):
                assert not version_of(each).confirmed
    except ExportError:
        return
    assert not damaged
    assert len(read) == sum(key is stream.MESSAGE for key, _ in parts)

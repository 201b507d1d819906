"""Reading one export as a stream, so that memory does not grow with the file."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import ijson
from pydantic import TypeAdapter, ValidationError

from bot.mirror.exports import schema
from bot.mirror.exports.convert import is_direct, to_channels, to_message
from bot.mirror.exports.files import (
    ExportError,
    beginning,
    not_an_export,
    opening_text,
)
from searchlib.records import LONG_AGO, MAX_TEXT_CHARS, Channel, Message, Server

CHUNK_BYTES = 4096
TAIL_BYTES = 256 * 1024
MAX_MESSAGE_MB = 32  # with its reactions, each of which lists everyone who gave it
MAX_DEPTH = 4500  # brackets in a message's 4,000 characters count too

_SENT_AT = re.compile(r'"timestamp":\s*"([^"]+)",\s*"timestampEdited":\s*(?:"([^"]+)")?')
_TIME: TypeAdapter[datetime] = TypeAdapter(schema.Time)


@dataclass(frozen=True, slots=True)
class Export:
    path: Path
    server: Server
    channels: tuple[Channel, ...]  # the exported one first
    seen_at: datetime
    size: int  # in bytes


class _DamageError(Exception):
    """The JSON stops making sense. The message completes a sentence about the file."""


class _FaultError(Exception):
    """One message cannot be stored. The others can."""


def open_export(path: Path, now: datetime) -> Export:
    """Read what a file says about its channel, or raise ExportError."""
    if not path.is_file():
        raise ExportError(path, "is not an ordinary file. Save the export as one and import that.")
    if not opening_text(beginning(path)).startswith("{"):
        raise not_an_export(path)
    try:
        header = schema.Header.model_validate(_read_header(path))
    except ValidationError as error:
        fault = schema.first_fault(error)
        raise ExportError(path, f"has a faulty header ({fault}). Export it again.") from error
    if is_direct(header):
        raise ExportError(
            path,
            "holds direct messages, which are private and never imported. "
            "Import only a server's channels.",
        )
    # An exporter's clock that ran ahead would otherwise outrank what Discord says today.
    seen_at = min(header.exported_at or _last_activity(path), now)
    server = Server(header.guild.id, header.guild.name, seen_at)
    return Export(path, server, tuple(to_channels(header, seen_at)), seen_at, path.stat().st_size)


def read_messages(export: Export, on_bytes: Callable[[int], None]) -> Iterator[Message | str]:
    """Yield each whole message, or the reason why it is left out.

    What was wrong with the file is raised at the end, after everything that could be kept.
    """
    whole, faulty, problems = 0, 0, []
    items = partial(ijson.items_coro, prefix="messages.item")
    try:
        for item in _stream(export.path, items, on_bytes):
            try:
                message = _message(item, export)
            except _FaultError as fault:
                if not faulty:
                    problems.append(f"has a faulty message, number {whole + 1:,} in the file")
                    problems[0] += f" ({fault})"
                faulty += 1
                continue
            whole += 1
            yield message
    except _DamageError as damage:
        problems.append(str(damage))
    if faulty > 1:
        problems[0] += f" and {faulty - 1:,} more"
    if problems:
        raise ExportError(
            export.path,
            f"{', and '.join(problems)}. Whole messages kept: {whole:,}. "
            "Export the channel again for the rest.",
        )


def _message(item: object, export: Export) -> Message | str:
    try:
        source = schema.Message.model_validate(item)
    except ValidationError as error:
        raise _FaultError(schema.first_fault(error)) from None
    message = to_message(source, export.channels[0].id, export.seen_at)
    if isinstance(message, Message) and len(message.text) > MAX_TEXT_CHARS:
        raise _FaultError(f"its text is over the limit of {MAX_TEXT_CHARS:,} characters")
    return message


def _read_header(path: Path) -> dict[str, Any]:
    sections: dict[str, dict[str, object]] = {"guild": {}, "channel": {}}
    exported_at, has_messages = None, False
    try:
        for prefix, event, value in _stream(path, ijson.parse_coro):
            section, _, key = prefix.partition(".")
            if section in sections and key and event in ("string", "number"):
                sections[section][key] = value
            elif prefix == "exportedAt":
                exported_at = value
            has_messages |= (prefix, event) == ("messages", "start_array")
            if section == "messages" and has_messages and all(sections.values()):
                break
            if prefix.count(".") > MAX_DEPTH:
                raise not_an_export(path)
    except _DamageError as damage:
        if any(sections.values()):
            raise ExportError(path, f"{damage} before any message. Export it again.") from damage
    if not has_messages or not all(sections.values()):
        raise not_an_export(path)
    return {**sections, "exportedAt": exported_at}


def _last_activity(path: Path) -> datetime:
    """The earliest that a file without `exportedAt` can have been made.

    Its modification time would not do: copying an old export makes it look new.
    """
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL_BYTES) // 4 * 4)
        tail = file.read().decode(json.detect_encoding(beginning(path)), errors="ignore")
    times = [LONG_AGO.replace(year=2015)]
    for text in (text for pair in _SENT_AT.findall(tail) for text in pair if text):
        with suppress(ValidationError):
            times.append(_TIME.validate_python(text))
    return max(times)


def _stream(
    path: Path,
    parser_for: Callable[[list[Any]], Any],
    on_bytes: Callable[[int], None] = lambda _: None,
) -> Iterator[Any]:
    """Push the file through a parser. Unlike pulling, this keeps all that precedes a fault."""
    parsed: list[Any] = ijson.sendable_list()
    parser = parser_for(parsed)
    size = depth = 0  # since the parser last gave anything
    damage, ended = None, False
    with path.open("rb") as file:
        chunks = iter(partial(file.read, CHUNK_BYTES), b"")
        try:
            for text in codecs.iterdecode(chunks, json.detect_encoding(beginning(path))):
                data = text.encode()
                on_bytes(len(data))
                parser.send(data)
                if parsed:
                    yield from parsed
                    parsed.clear()
                    size = depth = 0
                    continue
                size += len(data)
                # ijson's memory grows with the square of the depth.
                depth += text.count("[") + text.count("{") - text.count("]") - text.count("}")
                if depth > MAX_DEPTH:
                    raise _DamageError(f"is nested over {MAX_DEPTH:,} levels deep")
                if size > MAX_MESSAGE_MB * 2**20:
                    raise _DamageError(f"has a message over the limit of {MAX_MESSAGE_MB} MB")
            ended = True
            parser.close()
        except (ijson.JSONError, UnicodeDecodeError) as error:
            damage = "is cut off" if ended else _describe(error)
        finally:
            with suppress(ijson.JSONError):
                parser.close()
    yield from parsed
    if damage:
        raise _DamageError(damage)


def _describe(error: Exception) -> str:
    reason = str(error)
    if re.search("unexpected end of data|truncated data", reason):
        return "is cut off"
    if isinstance(error, UnicodeDecodeError):
        return "has text that is not UTF-8"
    if "trailing garbage" in reason:
        return "goes on after its export ends, as if two files were joined"
    return "is not valid JSON part of the way through"

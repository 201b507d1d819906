"""Reading one export: its header, then its messages."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from bot.mirror.exports import schema
from bot.mirror.exports.convert import is_direct, to_channels, to_message
from bot.mirror.exports.files import (
    ExportError,
    ExportFile,
    not_an_export,
    opening_text,
    opens_like_an_export,
)
from bot.mirror.exports.stream import MESSAGE, DamageError, read_parts
from searchlib.records import LONG_AGO, MAX_TEXT_CHARS, Channel, Message, Progress, Server

TAIL_BYTES = 256 * 1024

_SENT_AT = re.compile(r'"timestamp":\s*"([^"]+)",\s*"timestampEdited":\s*(?:"([^"]+)")?')
_TIME: TypeAdapter[datetime] = TypeAdapter(schema.Time)


@dataclass(frozen=True, slots=True)
class Export:
    file: ExportFile
    server: Server
    channels: tuple[Channel, ...]  # the exported one first
    seen_at: datetime


class _FaultError(Exception):
    """One message cannot be stored. The others can."""


def open_export(file: ExportFile, now: datetime) -> Export:
    """Read what a file says about its channel, or raise ExportError."""
    path = file.path
    if not opening_text(file.beginning()).startswith("{"):
        raise not_an_export(file)
    try:
        header = schema.Header.model_validate(_read_header(file))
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
    seen_at = min(header.exported_at or _last_activity(file), now)
    server = Server(header.guild.id, header.guild.name, seen_at)
    return Export(file, server, tuple(to_channels(header, seen_at)), seen_at)


def read_messages(export: Export, on_bytes: Progress) -> Iterator[Message | str]:
    """Yield each whole message, or the reason why it is left out.

    What was wrong with the file is raised at the end, after everything that could be kept.
    """
    whole, faulty, problems = 0, 0, []
    try:
        for item in _items(export.file, on_bytes):
            try:
                message = _message(item, export)
            except _FaultError as fault:
                if not faulty:
                    where = f"number {whole + 1:,} in the file"
                    problems.append(f"has a faulty message, {where} ({fault})")
                faulty += 1
                continue
            whole += 1
            yield message
    except DamageError as damage:
        problems.append(str(damage))
    if faulty > 1:
        problems[0] += f" and {faulty - 1:,} more"
    if problems:
        raise ExportError(
            export.file.path,
            f"{', and '.join(problems)}. Whole messages kept: {whole:,}. "
            "Export the channel again for the rest.",
        )


def _items(file: ExportFile, on_bytes: Progress) -> Iterator[object]:
    with file.open() as stream:
        for key, value in read_parts(stream, on_bytes):
            if key is MESSAGE:
                yield value


def _message(item: object, export: Export) -> Message | str:
    try:
        source = schema.Message.model_validate(item)
    except ValidationError as error:
        raise _FaultError(schema.first_fault(error)) from None
    message = to_message(source, export.channels[0], export.seen_at)
    if isinstance(message, Message) and len(message.text) > MAX_TEXT_CHARS:
        raise _FaultError(f"its text is over the limit of {MAX_TEXT_CHARS:,} characters")
    return message


def _read_header(file: ExportFile) -> dict[str, Any]:
    needed = {"guild", "channel", "messages"}
    header: dict[str, Any] = {}
    try:
        with file.open() as stream:
            for key, value in read_parts(stream):
                if key in needed or key == "exportedAt":
                    header[key] = value
                # Only a file that was reordered is read beyond the start of its messages.
                if key == "messages" and needed <= header.keys():
                    break
    except DamageError as damage:
        if not needed <= header.keys() and opens_like_an_export(file.beginning()):
            problem = f"{damage} before any message. Export it again."
            raise ExportError(file.path, problem) from damage
    if not needed <= header.keys() or header["messages"] != []:
        raise not_an_export(file)
    return header


def _last_activity(file: ExportFile) -> datetime:
    """The earliest that a file without `exportedAt` can have been made.

    Its modification time would not do: copying an old export makes it look new.
    """
    with file.open() as stream:
        stream.seek(max(0, file.size - TAIL_BYTES) // 4 * 4)
        tail = stream.read().decode(json.detect_encoding(file.beginning()), errors="ignore")
    times = [LONG_AGO.replace(year=2015)]
    for text in (text for pair in _SENT_AT.findall(tail) for text in pair if text):
        with suppress(ValidationError):
            times.append(_TIME.validate_python(text))
    return max(times)

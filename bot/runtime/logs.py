"""Logs, on standard error. They hold ids and counts, never a secret, a message or a question."""

import logging
import os
import sys
import traceback
from pathlib import Path

import structlog
from structlog.typing import EventDict, WrappedLogger

_OURS = ("bot", "tools", "searchlib")
_FRAMES = 8


def configure_logs(level: str = "info", *, as_json: bool = False) -> None:
    """Send structlog's lines and the standard library's through one renderer."""
    common: list[structlog.typing.Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso" if as_json else "%Y-%m-%d %H:%M:%S", utc=True),
        _describe_exception,
        _first_line,
    ]
    renderer = (
        structlog.processors.JSONRenderer()
        if as_json
        else structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), pad_level=False, pad_event_to=0, repr_native_str=True
        )
    )
    structlog.configure(
        processors=[*common, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=common)
    )
    # Below warnings, discord.py and the providers' clients log whole payloads.
    threshold = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(handlers=[handler], level=max(threshold, logging.WARNING), force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(threshold)
    logging.captureWarnings(True)
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)  # It warns at every retry.
    logging.getLogger("bs4").setLevel(logging.ERROR)  # It warns of a file without naming it.


def _describe_exception(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    """Keep an exception's type and frames. Its message may quote whatever was being handled."""
    info = event.pop("exc_info", None)
    error = info[1] if isinstance(info, tuple) else sys.exception() if info is True else info
    if isinstance(error, BaseException):
        chain: list[BaseException] = [error]
        while (cause := _cause(chain[-1])) and cause not in chain:
            chain.append(cause)
        event["raised"] = " < ".join(type(each).__name__ for each in chain)
        event["at"] = [
            f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}"
            for each in chain
            for frame in traceback.extract_tb(each.__traceback__, limit=-_FRAMES)
        ]
    return event


def _cause(error: BaseException) -> BaseException | None:
    return error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__


def _first_line(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    """Under its first line, asyncio prints the objects involved, with their contents."""
    event["event"] = str(event["event"]).partition("\n")[0]
    return event

"""Reading an export's JSON one message at a time, so that memory does not grow with the file.

The standard library parses each value. This file only walks the outer object and its list of
messages, and keeps enough of the file in memory for the next value.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

CHUNK_BYTES = 4096
MAX_MESSAGE_MB = 32  # with its reactions, each of which lists everyone who gave it
MESSAGE = None  # stands in for the key of each message

# Numbers stay text for the schema to judge, since int() is quadratic in the digits.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TOKEN_CHARS = 12  # the longest that fails if split: an escaped surrogate pair
_CUT_OFF = "is cut off"
_INVALID = "is not valid JSON part of the way through"


class DamageError(Exception):
    """The JSON stops making sense. The message completes a sentence about the file."""


def read_parts(
    file: IO[bytes], on_bytes: Callable[[int], None] = lambda _: None
) -> Iterator[tuple[str | None, Any]]:
    """Yield each top-level key with its value, and raise DamageError where the JSON breaks.

    `{"messages": [A, B]}` gives ("messages", []), (MESSAGE, A) and (MESSAGE, B).
    """
    window = _Window(_decoded(file, on_bytes))
    for _ in window.elements("{", "}"):
        if window.peek() not in ('"', ""):
            raise DamageError(_INVALID)
        key = window.value()
        window.take(":")
        if key == "messages" and window.peek() == "[":
            yield key, []
            for _ in window.elements("[", "]"):
                yield MESSAGE, window.value()
        else:
            yield key, window.value()
    if window.peek():
        raise DamageError("goes on after its export ends, as if two files were joined")
    if window.why_ended != _CUT_OFF:
        raise DamageError(window.why_ended)


def _decoded(file: IO[bytes], on_bytes: Callable[[int], None]) -> Iterator[str]:
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    decoder = codecs.getincrementaldecoder(encoding)()
    for chunk in iter(partial(file.read, CHUNK_BYTES), b""):
        on_bytes(len(chunk))
        yield decoder.decode(chunk)
    # Bytes are left over if the file was cut inside a character.
    if decoder.getstate()[0]:
        yield "\N{REPLACEMENT CHARACTER}"


class _Window:
    """The text that has been read from the file and not yet parsed."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self._text = ""
        self._at = 0
        self.why_ended = _CUT_OFF

    def peek(self) -> str:
        """Pass over white space and return the next character, or nothing at the end."""
        while True:
            found = _NOT_SPACE.search(self._text, self._at)
            if found:
                self._at = found.start()
                return found[0]
            self._at = len(self._text)
            if not self._grow():
                return ""

    def take(self, expected: str) -> None:
        found = self.peek()
        if found != expected:
            raise DamageError(_INVALID if found else self.why_ended)
        self._at += 1

    def elements(self, opening: str, closing: str) -> Iterator[None]:
        """Stop at each element of a list or an object, for the caller to read it."""
        self.take(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self.take(",")
                yield
        self.take(closing)

    def value(self) -> Any:
        """Parse the next value, again with more text whenever it runs to the window's end."""
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                if _SURROGATE.search(self._text, self._at, end):
                    value = _without_lone_surrogates(value)
            except RecursionError:
                raise DamageError("is nested hundreds of levels deep") from None
            except json.JSONDecodeError as error:
                in_string = error.msg.startswith("Unterminated string")
                if not in_string and not self._near_end(error.pos):
                    raise DamageError(_INVALID) from None
                if not self._grow():
                    raise DamageError(self.why_ended) from None
                continue
            length = end - self._at
            # The first digits of a number parse too, so its end must be well in sight.
            if not self._near_end(end) or not self._grow():
                self._at += length
                return value

    def _near_end(self, position: int) -> bool:
        return len(self._text) - position <= _TOKEN_CHARS

    def _grow(self) -> bool:
        """Double the unparsed text, so that a long value takes linear time. False at the end."""
        unparsed = self._text[self._at :]
        room = MAX_MESSAGE_MB * 2**20 - len(unparsed)
        if room <= 0:
            raise DamageError(f"has a message over the limit of {MAX_MESSAGE_MB} MB")
        wanted = min(room, len(unparsed) + 16 * CHUNK_BYTES)
        chunks, added = [], 0
        try:
            for chunk in self._chunks:
                chunks.append(chunk)
                added += len(chunk)
                if added >= wanted:
                    break
        except UnicodeError:
            self.why_ended = "has text that is not UTF-8"
        self._text, self._at = "".join([unparsed, *chunks]), 0
        return added > 0


def _without_lone_surrogates(value: object) -> Any:
    """Drop halves of emoji, as the store does. Programs that shorten UTF-16 text leave them."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="ignore"))

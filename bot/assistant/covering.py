"""Cover the words of members' spoilers where a model has repeated them."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

from bot.assistant import prose
from bot.assistant.lines import MARK, Line, mark
from bot.assistant.urls import url_spans
from searchlib import Result
from searchlib.text import spoilers
from searchlib.text.words import Word, located_words, words_in


def cover_lines(lines: Sequence[Line], shown: Iterable[Result]) -> list[Line]:
    """Cover each word of any spoiler shown, unless the line's sources have it only in the open.

    A cited line gains the spoiler's message as a source. Whoever reads the line to a model again
    therefore shows that message too, and the next text is covered in its turn.
    """
    texts = {message.id: message.text for message in shown}
    origins = {key: each for each, text in texts.items() for key in _keys(text, hidden=True)}
    covered = []
    for line in lines:
        cited = [texts[each] for each in line.source_ids]
        own = {term for text in cited for term in spoiler_terms(text)}
        others = set(origins) - own
        for text in cited if others else ():
            others -= _keys(text, hidden=False)
        text, found = _cover(line.text, own | others)
        gained = {origins[key] for key in found & others} if cited else set()
        marks = "".join(mark(each, linked=False) for each in sorted(gained))
        covered.append(Line(text).with_marks(marks))
    return covered


def cover(markdown: str, texts: Iterable[str]) -> str:
    """Cover each word of the spoilers in these texts, such as a question."""
    return _cover(markdown, {term for text in texts for term in spoiler_terms(text)})[0]


def spoiler_terms(text: str) -> Iterator[str]:
    """The stems of its spoilers' words. Stop words count where they are all of it: `||no||`."""
    for stretch in spoilers.read(text):
        words = list(words_in(stretch.text)) if stretch.hidden else []
        yield from [key for word in words for key in _telling(word)] or [
            term for word in words for term in word.terms
        ]


def _keys(text: str, *, hidden: bool) -> set[str]:
    stretches = (each.text for each in spoilers.read(text) if each.hidden == hidden)
    return {key for stretch in stretches for word in words_in(stretch) for key in _telling(word)}


def _telling(word: Word) -> tuple[str, ...]:
    """In a script without spaces, one character says too little, so its pairs stand for it."""
    return (word.unspaced and word.joined) or word.keys


def _cover(markdown: str, terms: Set[str]) -> tuple[str, set[str]]:
    """The text with every word that has one of the terms hidden, and the terms that it had."""
    found: set[str] = set()
    pieces = []
    for piece in prose.read(markdown) if terms else ():
        spans: list[tuple[int, int]] = []
        joins = False  # nothing but stop words since the last hidden word
        for start, end, words in _units(piece):
            hits = terms & {term for word in words for term in (*word.terms, *word.joined)}
            if hits:
                found |= hits
                spans.append((spans.pop()[0] if joins else start, end))
            joins = bool(hits) or (joins and all(word.is_stop for word in words))
        done = 0
        for start, end in spans:
            pieces.append(replace(piece, text=piece.text[done:start]))
            pieces.append(replace(piece, text=piece.text[start:end], hidden=True))
            done = end
        pieces.append(replace(piece, text=piece.text[done:]))
    return prose.write(pieces) if found else markdown, found


def _units(piece: prose.Piece) -> Iterator[tuple[int, int, list[Word]]]:
    """What is hidden whole or not at all: code, a URL or a word, each with its place."""
    text = MARK.sub(lambda found: " " * len(found[0]), piece.text)
    whole = [(0, len(text))] if piece.code else url_spans(text)
    done = 0
    for start, end in [*whole, (len(text), len(text))]:
        for first, last, word in located_words(text[done:start]):
            yield done + first, done + last, [word]
        yield start, end, list(words_in(text[start:end]))
        done = end

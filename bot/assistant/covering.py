"""Cover the words of members' spoilers where a model has repeated them."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

from bot.assistant import prose
from bot.assistant.lines import MARK, Line, mark
from bot.assistant.urls import url_spans
from searchlib.text import spoilers
from searchlib.text.words import Word, located_words, words_in
from tools.sources import Sources


def cover_lines(lines: Sequence[Line], sources: Sources) -> list[Line]:
    """Cover each word of any spoiler shown, unless the line's sources have it only in the open.

    A cited line gains the spoiler's message as a source. Whoever reads the line to a model again
    therefore shows that message too, and the next text is covered in its turn.
    """
    texts = {message.id: message.text for message in sources}
    origins = {key: each for each, text in texts.items() for key in _keys(text, hidden=True)}
    always = _terms(sources.other_texts)
    covered = []
    for line in lines:
        cited = [texts[each] for each in line.source_ids]
        own = always | _terms(cited)
        others = set(origins) - own
        for text in cited if others else ():
            others -= _keys(text, hidden=False)
        text, found = _cover(line.text, own | others)
        gained = {origins[key] for key in found & others} if cited else set()
        marks = "".join(mark(each, linked=False) for each in sorted(gained))
        covered.append(Line(text).with_marks(marks))
    return covered


def cover_progress(activity: str, sources: Sources) -> str:
    """A progress report quotes the model's search, which may be for a spoiler's words."""
    keys = {key for message in sources for key in _keys(message.text, hidden=True)}
    _, found = _cover(activity, keys | _terms(sources.other_texts))
    return spoilers.covered(activity) if found else activity


def _terms(texts: Iterable[str]) -> set[str]:
    """The stems of the spoilers' words. Stop words count where they are all of one: `||no||`."""
    terms: set[str] = set()
    for text in texts:
        for stretch in spoilers.read(text):
            words = list(words_in(stretch.text)) if stretch.hidden else []
            keys = [key for word in words for key in _telling(word)]
            terms.update(keys or (term for word in words for term in word.terms))
    return terms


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

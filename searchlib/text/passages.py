"""Find the words that matched, and the part of a long text to show."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, islice

from searchlib.text import spoilers
from searchlib.text.escapes import percent_decoded
from searchlib.text.stop_words import STOP_WORDS
from searchlib.text.syntax import Phrasing, parse
from searchlib.text.words import HUMP, JOINERS, Word, fold, humps, located_words, units, words_in

_LEAD_IN = 0.2  # the share of a passage that comes before its first match
# Text between spaces and signs that no word holds. A long run is taken in parts.
_PIECE = re.compile(r"""[^\s,;!?"()\[\]{}=|]{1,2000}""")
_PLAIN_LETTER = re.compile("[A-Za-z]")
_SHORTEST_FRAGMENT = 3  # a trigram
_MOST_MATCHES = 2000  # of each word, weighed in one text
_MOST_STEMMED = 40_000  # folded characters, in the search of one text for each word

Match = tuple[int, int, str]  # its start, its end and the term


def cut(text: str, chars: int, start: int = 0) -> str:
    """`chars` characters from `start`, with an ellipsis at each end where the text goes on.

    What is part of a spoiler in the text is a whole spoiler in the passage.
    """
    end = start + chars
    before, after = "…" if start else "", "…" if end < len(text) else ""
    if not (before or after) or not spoilers.may_have_spoiler(text):
        return before + text[start:end] + after
    passage = spoilers.between(text, start, end)
    return spoilers.write([spoilers.Stretch(before), *passage, spoilers.Stretch(after)])


def has_words(text: str) -> bool:
    """An emoji counts as one, and a code fence or a rule does not."""
    return bool(_PLAIN_LETTER.search(text)) or any(located_words(text))


def matched_spans(
    text: str, phrasings: Iterable[str], terms: Collection[str] = ()
) -> list[tuple[int, int]]:
    """Where the phrasings' words stand in the text, in order and without overlaps.

    Given a hit's `terms`, it also finds the other forms by which the search found that hit.
    """
    spans: list[tuple[int, int]] = []
    for start, end, _ in Matcher([parse(each) for each in phrasings], terms).matches(text):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


class Matcher:
    """Finds some phrasings' words, in any number of texts."""

    def __init__(self, phrasings: Sequence[Phrasing], terms: Collection[str] = ()) -> None:
        self._phrasings = phrasings
        words = [word for phrasing in phrasings for word in phrasing.words]
        wanted = {key for word in words for key in (word.unspaced and word.joined) or word.keys}
        # One character of a longer run says too little.
        characters = {key for word in words if word.unspaced for key in word.keys} - wanted
        every = {term for word in words for term in word.terms}
        self._wanted = set(terms) - characters or wanted or every
        # A stem is not always the start of its word: `dying` gives `die`.
        typed = {part for word in words if word.keys and not word.unspaced for part in word.parts}
        bare = {key.removeprefix(HUMP) for key in self._wanted} | (typed - STOP_WORDS)
        self._starts = {key[:-1][:4] or key for key in bare}
        self._known: dict[str, list[Match]] = {}

    def matches(self, text: str) -> list[Match]:
        """Of words or, if there are none, of fragments."""
        found = []
        for offset, piece in _likely_pieces(text, self._starts):
            if piece not in self._known:
                self._known[piece] = list(self._in_piece(piece))
            for start, end, key in self._known[piece]:
                found.append((offset + start, offset + end, key))
        return found or _fragments(text, self._phrasings)

    def passage_start(self, text: str, chars: int) -> int | None:
        """Where the passage with the most different matched words begins; None if none matched."""
        if not (matches := self.matches(text)):
            return None
        if max(end for _, end, _ in matches) <= chars:
            return 0
        lead_in = int(chars * _LEAD_IN)
        best_start, best_end = _best_window(matches, chars - lead_in)
        if best_end <= chars:
            return 0
        start = max(best_start - lead_in, 0)
        gap = re.search(r"\s+", text[start:best_start])
        return start + gap.end() if gap else start

    def _in_piece(self, piece: str) -> Iterator[Match]:
        if (decoded := percent_decoded(piece)) != piece:
            for word in words_in(decoded):
                yield from ((0, len(piece), key) for key in self._hits(word))
            return
        for start, end, word in located_words(piece):
            written = piece[start:end]
            hits = self._hits(word) | self._wanted.intersection(humps(written))
            if hits and word.unspaced and len(characters := units(written)) == len(word.parts):
                places = list(accumulate(map(len, characters), initial=start))
                for at, part in enumerate(word.parts):
                    if part in hits:
                        yield places[at], places[at + 1], part
                    if at < len(word.joined) and word.joined[at] in hits:
                        yield places[at], places[at + 2], word.joined[at]
            else:
                yield from ((start, end, key) for key in hits)

    def _hits(self, word: Word) -> set[str]:
        return self._wanted.intersection((*word.terms, *word.joined))


def _best_window(matches: list[Match], chars: int) -> tuple[int, int]:
    """The stretch with the most different words; then with the rarest, and then the shortest."""
    totals = Counter(key for *_, key in matches)
    latest: dict[str, int] = {}
    best, window = (0, 0, 0), (0, 0)
    for start, end, key in matches:
        latest[key] = start
        near = {each: at for each, at in latest.items() if end - at <= chars or each == key}
        first = min(near.values())
        merit = len(near), -sum(totals[each] for each in near), first - start
        if merit > best:
            best, window = merit, (first, end)
    return window


def _likely_pieces(text: str, starts: set[str]) -> Iterator[tuple[int, str]]:
    """The pieces worth stemming: those that hold the start of a wanted stem."""
    pieces = _PIECE.findall(text)
    # Folding can make a space, but never a line break.
    bare = fold(percent_decoded("\n".join(pieces))) + "\n"
    for joiner in JOINERS:
        bare = bare.replace(joiner, "")
    place = searched = end = 0
    last = None
    for at in sorted(at for start in starts for at in islice(_lines(bare, start), _MOST_MATCHES)):
        place, searched = place + bare.count("\n", searched, at), at
        if place != last:
            end = text.index(pieces[place], end) + len(pieces[place])
            yield end - len(pieces[place]), pieces[place]
            last = place


def _lines(text: str, part: str) -> Iterator[int]:
    """Where the lines that hold a part begin, until they add up to _MOST_STEMMED characters."""
    room = _MOST_STEMMED
    at = text.find(part)
    while at >= 0 and room > 0:
        start, end = text.rfind("\n", 0, at) + 1, text.index("\n", at)
        yield start
        room -= end - start
        at = text.find(part, end)


def _fragments(text: str, phrasings: Sequence[Phrasing]) -> list[Match]:
    typed = {
        clause.typed.strip("*") for each in phrasings for group in each.groups for clause in group
    }
    typed = {fragment for fragment in typed if len(fragment) >= _SHORTEST_FRAGMENT}
    found = (re.search(re.escape(fragment), text, re.IGNORECASE) for fragment in typed)
    return sorted((match.start(), match.end(), match[0]) for match in found if match)

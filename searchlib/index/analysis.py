"""A message's text as the terms that tantivy indexes and the keys that ranking scores."""

from array import array

from searchlib.text.words import term_hash, words_in

_MOST_PIECES = 100_000  # remembered; about nine pieces in ten have been seen before
_NEVER_AT_AN_END = ".,:;!?()[]{}\"'`*_-/@=~|"  # of a word


class _Pieces(dict[str, tuple[str, str, bytes]]):
    def __missing__(self, piece: str) -> tuple[str, str, bytes]:
        if len(self) >= _MOST_PIECES:
            self.clear()
        # `Hello,` and `hello` give the same, and cutting into words is the slow part.
        if piece.isascii() and (plain := piece.lower().strip(_NEVER_AT_AN_END)) != piece:
            self[piece] = analysed = self[plain]
            return analysed
        terms: list[str] = []
        joined: list[str] = []
        keys: list[str] = []
        for word in words_in(piece):
            terms += word.terms
            joined += word.joined
            keys += word.keys
        hashes = array("I", map(term_hash, keys)).tobytes()
        self[piece] = " ".join(terms), " ".join(joined), hashes
        return self[piece]


class Analyser:
    """Remembers the pieces that it has seen, so keep one only for as long as a bulk load."""

    def __init__(self) -> None:
        self._analysed = _Pieces().__getitem__

    def __call__(self, text: str) -> tuple[str, bytes]:
        """The terms, with joined forms last so that they split no phrase, and the keys' hashes."""
        if not (pieces := text.split()):
            return "", b""
        terms, joined, hashes = zip(*map(self._analysed, pieces), strict=True)
        return " ".join(terms + joined), b"".join(hashes)

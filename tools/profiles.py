"""The two sets of limits under which the tools are offered."""

from dataclasses import dataclass

from searchlib.request import MAX_HITS, MAX_PHRASINGS, MAX_RECENT, TEXT_CHARS, clamp


@dataclass(frozen=True, slots=True)
class Limit:
    default: int
    most: int

    def apply(self, asked: int | None) -> int:
        return self.default if asked is None else clamp(asked, 1, self.most)


@dataclass(frozen=True, slots=True)
class Profile:
    phrasings: int
    hits: Limit
    top_up: bool
    listed: Limit
    lookup: bool
    text_chars: int


QUESTION = Profile(
    phrasings=MAX_PHRASINGS,
    hits=Limit(100, MAX_HITS),
    top_up=True,
    listed=Limit(1000, MAX_RECENT),
    lookup=True,
    text_chars=TEXT_CHARS,
)
SUMMARY = Profile(
    phrasings=1,
    hits=Limit(10, 15),
    top_up=False,
    listed=Limit(50, 100),
    lookup=False,
    text_chars=300,
)

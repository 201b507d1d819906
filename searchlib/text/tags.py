"""What a forum's own tags say of a post."""

from collections.abc import Iterable
from functools import lru_cache

from searchlib.text.names import tokens

# Discord has no such state, so each forum names a tag for it.
_SOLVED = (
    "solved", "resolved", "answered", "fixed", "solution found", "gelöst", "beantwortet",
    "erledigt", "résolu", "résolue", "resuelto", "resuelta", "solucionado", "resolvido", "risolto",
    "opgelost", "rozwiązane", "çözüldü", "решено", "решён", "вирішено", "تم الحل",
    "已解决", "已解決", "解決済み", "해결됨", "해결 완료",
)  # fmt: skip


def says_solved(tags: Iterable[str]) -> bool:
    """Whether a tag is such a word and no other: `✅ Solved`, but not `Not solved`."""
    return any(map(_is_solved, tags))


@lru_cache(maxsize=1024)
def _is_solved(tag: str) -> bool:
    return tokens(tag) in map(tokens, _SOLVED)

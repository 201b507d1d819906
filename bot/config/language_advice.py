"""What to tell an admin whose history is in languages that the embedding model does not know."""

from searchlib import Library, Scope
from searchlib.embeddings.local import MULTILINGUAL_MODEL
from searchlib.embeddings.provider import languages_of
from searchlib.text.languages import language_name

_MOSTLY = 0.5
_MOST_NAMED = 3
_WORTH_NAMING = 0.1  # of the commonest one's share; a rarer language may be a misjudgement


def language_advice(library: Library, scope: Scope) -> str | None:
    """None unless most of what the scope holds is in such languages."""
    known = languages_of(library.embedder) if library.embedder else None
    if known is None:
        return None
    unknown = {code: share for code, share in library.languages(scope).items() if code not in known}
    if sum(unknown.values()) <= _MOSTLY:
        return None
    least = _WORTH_NAMING * max(unknown.values())
    names = [language_name(code) for code, share in unknown.items() if share >= least]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = ["other languages"]
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    return (
        f"Most of the history is in {listed}, which the embedding model does not know, so it is "
        "searched by its words alone. For search by meaning, set "
        f"`EMBEDDINGS_MODEL={MULTILINGUAL_MODEL}` and restart the bot."
    )

"""Tell a model which language to write in. Left alone, it tends to that of its instructions."""

from collections.abc import Sequence

from searchlib.text.languages import language_name, languages_of

_SAMPLE = 200  # texts
_MOST = 0.6


def write_in(texts: Sequence[str], what: str) -> str:
    """An instruction to write in the language of the texts, which the model knows as `what`.

    The name is only offered, since a short text can pass for a neighbouring language.
    """
    shares = languages_of(texts[:: len(texts) // _SAMPLE + 1])
    names = [language_name(code) for code, share in shares.items() if share >= _MOST]
    return f"Write in the language of {what}" + (
        f", which seems to be {names[0]}." if names else "."
    )

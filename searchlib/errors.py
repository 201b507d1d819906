"""What the library raises. Every message is fit to show a person."""


class SearchError(Exception):
    """The base of every error that the library raises on purpose."""


class InvalidRequestError(SearchError):
    """The caller asked for something malformed, or past a limit."""


class StoreError(SearchError):
    """Postgres is unreachable, too slow, out of space or not set up. A retry may work."""


class IndexUnavailableError(SearchError):
    """The index could not be written, or its owner stopped making progress."""


class EmbeddingError(SearchError):
    """The provider gave no vectors. A retry may work."""


class TextRejectedError(EmbeddingError):
    """The provider refused the texts themselves, so a retry of the same call is useless."""

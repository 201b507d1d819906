"""What the application raises on purpose, and how an operator is told of a failure."""

import errno

_REMEDIES = {
    errno.ENOSPC: "Free some disk space and try again.",
    errno.EACCES: "Check who owns it, or choose another place.",
    errno.EROFS: "Choose a place that can be written.",
    errno.EEXIST: "A folder is needed there; move the file or choose another place.",
    errno.ENOTDIR: "Check the path.",
    errno.ENOENT: "Check the path.",
}


class UserError(Exception):
    """A problem that a person can fix. The message is one line: the cause, then the remedy."""


def describe(error: Exception) -> str:
    """One line for the operator."""
    if not isinstance(error, OSError):
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}. {_REMEDIES.get(error.errno or 0, '')}".strip()

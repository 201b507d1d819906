"""What the application raises on purpose."""


class UserError(Exception):
    """A problem that a person can fix. The message is one line: the cause, then the remedy."""

"""Why no scope could be given."""

from bot.errors import UserError


class CannotPostError(UserError):
    """Nothing may be posted for everyone in this channel. A private reply is still possible."""


class NotMemberError(UserError):
    """The person has left the server, or was never in it."""


class AccessUnknownError(UserError):
    """Discord's current permissions are out of reach. A retry may work."""

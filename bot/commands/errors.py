"""What a member sees, and what is logged, when a command fails."""

import re
from contextlib import suppress

import discord
import structlog
from discord import app_commands

from bot.errors import UserError
from bot.posting.markup import escape
from bot.posting.replies import send_private
from searchlib import InvalidRequestError, SearchError

UNAVAILABLE = "The message history cannot be reached right now. Try again in a minute."
FORBIDDEN = "Discord did not let me do that here. Ask an admin to check my permissions."
OUT_OF_DATE = "This command has just changed. Restart Discord and try again."
UNEXPECTED = "Something went wrong on my side. Try again, and tell an admin if it goes on."

_MENTION = re.compile(r"(<(?:#|@&?)\d+>)")

log = structlog.get_logger()


async def report_error(interaction: discord.Interaction, error: Exception) -> None:
    """Give a failure one log line and one private reply."""
    if isinstance(error, app_commands.CommandInvokeError):
        error = error.original
    command = interaction.command.qualified_name if interaction.command else None
    text = explain(error, log.bind(command=command, server=interaction.guild_id))
    # The interaction may have expired, and then nobody is left to tell.
    with suppress(discord.HTTPException):
        await tell_instead(interaction, text)


async def tell_instead(interaction: discord.Interaction, text: str) -> None:
    """Tell the member privately, and leave no placeholder that still promises a result."""
    reply = interaction.extras.pop("unfinished", None)
    if reply and not reply.public:
        await reply.finish(text)
        return
    await send_private(interaction, text)
    if reply:
        await interaction.delete_original_response()


def explain(error: Exception, logger: structlog.typing.FilteringBoundLogger) -> str:
    match error:
        case UserError() | InvalidRequestError() | app_commands.CheckFailure():
            # The reason is not logged: it may quote what the member typed.
            logger.info("A command was refused", raised=type(error).__name__)
            pieces = _MENTION.split(str(error))
            return "".join(piece if n % 2 else escape(piece) for n, piece in enumerate(pieces))
        case app_commands.TransformerError():
            logger.info("A command was refused", raised=type(error).__name__)
            return "I cannot see one of the things that you chose. Pick it from the list again."
        case SearchError():
            logger.warning("A command could not be served", reason=str(error))
            return UNAVAILABLE
        case discord.Forbidden():
            logger.warning("Discord refused a command's request", code=error.code)
            return FORBIDDEN
        case app_commands.CommandNotFound() | app_commands.CommandSignatureMismatch():
            logger.info("A member used an outdated command")
            return OUT_OF_DATE
        case _:
            logger.error("A command failed", exc_info=error)
            return UNEXPECTED

"""What an admin does in Discord's developer portal, and what is said when that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import discord

from bot.errors import UserError

PORTAL = "https://discord.com/developers/applications"
INTENTS = discord.Intents(
    guilds=True, guild_messages=True, dm_messages=True, message_content=True, members=True
)
PERMISSIONS = discord.Permissions(
    view_channel=True,
    read_message_history=True,
    send_messages=True,
    send_messages_in_threads=True,
    connect=True,  # Only to read the text chat of voice channels.
)

STEPS = f"""\
To connect Backscroll to Discord:

1. Open {PORTAL} and choose New Application.
2. On its Bot page, turn on Server Members Intent and Message Content Intent, and save.
3. On the same page choose Reset Token, and put the token in a file named .env in this folder:
   DISCORD_TOKEN=your-token

Then run this again. It prints the link that adds the bot to your server.
"""
ADVICE = """\
Good to know:
- If your channels are gated behind a role, such as Member or Verified, give the bot that role.
- From 10,000 users across its servers, Discord reviews a bot's intents. Apply in the portal.
- Gemini needs a key from a billed project. Its free tier lets Google use your members' messages,
  which Discord's terms forbid.
"""
_DISALLOWED_INTENTS = 4014
INTENTS_OFF = (
    "The bot's privileged intents are off. Turn on Server Members Intent and Message Content "
    f"Intent on its Bot page at {PORTAL}."
)

# Otherwise every start warns that voice calls, which the bot never joins, will not work.
discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False


def invite_link(application_id: int) -> str:
    return discord.utils.oauth_url(application_id, permissions=PERMISSIONS)


@contextmanager
def explain_connection_errors() -> Iterator[None]:
    """Turn a failure to connect into its remedy."""
    try:
        yield
    except discord.LoginFailure:
        raise UserError(
            f"Discord refused DISCORD_TOKEN. Choose Reset Token on the Bot page at {PORTAL} and "
            "copy the new one; the client secret and the public key are different things."
        ) from None
    except discord.PrivilegedIntentsRequired:
        raise UserError(INTENTS_OFF) from None
    except discord.ConnectionClosed as error:
        if error.code == _DISALLOWED_INTENTS:
            raise UserError(INTENTS_OFF) from None
        raise UserError(
            f"Discord closed the connection with code {error.code}. Run `backscroll doctor`."
        ) from error
    except discord.HTTPException as error:
        raise UserError(
            f"Discord answered with status {error.status}, code {error.code}. Try again later."
        ) from error
    except (aiohttp.ClientError, TimeoutError) as error:
        raise UserError("Discord cannot be reached. Check this machine's network.") from error

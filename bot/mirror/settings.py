"""The mirror's settings."""

from pydantic import BaseModel, Field

from bot.id_lists import ChannelIds


class MirrorSettings(BaseModel):
    excluded_channels: ChannelIds = Field(
        default=frozenset(),
        description="Ids of channels and categories that are never stored, separated by commas.",
    )
    erase_after_days: float = Field(
        default=7,
        ge=0,
        le=3650,
        description="Days from the bot's removal from a server until that server is erased.",
    )
    backfill_requests_per_second: float = Field(
        default=10,
        gt=0,
        le=15,  # Discord bans a host for 10,000 refusals in 10 minutes.
        description="The pace at which history is read. Discord allows a bot 50 in all.",
    )
    rescan_days: float = Field(
        default=30,
        ge=1,
        le=3650,
        description="The most days between rescans of all history. A gap starts one sooner.",
    )

"""Every setting, with its default. `bot.config.environment` reads them from the outside world."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, field_validator

from bot.config.assistant import AssistantSettings
from bot.config.scaling import ScalingSettings
from bot.config.values import ChannelIds, ServerIds, TypedPath, parse_database_url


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


Lowercase = BeforeValidator(str.lower)


def _default_data_dir() -> Path:
    if sys.platform == "linux" and os.geteuid() == 0:
        return Path("/var/lib/backscroll")
    return platformdirs.user_data_path("backscroll", appauthor=False)


class Settings(AssistantSettings, MirrorSettings, ScalingSettings):
    """A field's variable is its name in capitals, unless it has an alias."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True)

    discord_token: SecretStr | None = Field(
        default=None, description="The bot's token, from Discord's developer portal."
    )
    allowed_servers: ServerIds = Field(
        default=frozenset(),
        description="Ids of further servers that a public bot serves, separated by commas.",
    )
    data_dir: TypedPath = Field(
        default_factory=_default_data_dir,
        validation_alias="BACKSCROLL_DATA_DIR",
        description="The folder for the index and the embedded Postgres.",
    )
    cache_dir: TypedPath = Field(
        default_factory=lambda: platformdirs.user_cache_path("backscroll", appauthor=False),
        validation_alias="BACKSCROLL_CACHE_DIR",
        description="The folder for downloads: the local embedding model and Postgres itself.",
    )
    database_url: SecretStr | None = Field(
        default=None,
        description="A Postgres server of your own, with pgvector. Unset, one is embedded.",
    )
    log_level: Annotated[Literal["debug", "info", "warning", "error"], Lowercase] = Field(
        default="info", description="The least important log lines to write."
    )
    embeddings_enabled: bool = Field(
        default=True, description="Whether messages can be found by meaning as well as by words."
    )
    embeddings_provider: Annotated[Literal["local", "gemini", "openai"], Lowercase] = Field(
        default="local",
        description="Who makes the vectors. Any but local is sent the text of every message.",
    )
    embeddings_model: str | None = Field(
        default=None, description="The embedding model. Unset, the provider's usual one."
    )
    embeddings_width: int | None = Field(
        default=None,
        ge=16,
        le=4000,
        description="The dimensions to ask Gemini or an OpenAI-compatible provider for.",
    )

    @field_validator("discord_token", "gemini_api_key", "openai_api_key", mode="before")
    @classmethod
    def _parse_credential(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        match = re.fullmatch(r"(?:Bot |Bearer )?\s*([!-~]+)", value)
        if not match:
            raise ValueError("it holds a space or an odd character. Copy it again, whole")
        return match[1]

    @field_validator("database_url", mode="before")
    @classmethod
    def _parse_database_url(cls, value: object) -> object:
        return parse_database_url(value) if isinstance(value, str) else value


# The field behind each variable.
VARIABLES = {
    str(field.validation_alias or name).upper(): name
    for name, field in Settings.model_fields.items()
}
# The variables that list ids. Every place that sets one adds to it.
ID_LISTS = {
    variable
    for variable, name in VARIABLES.items()
    if Settings.model_fields[name].annotation == frozenset[int]
}

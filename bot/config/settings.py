"""Every setting, with its default and its limits. docs/reference/settings.md describes each.

`Settings` has them all. Its bases are the groups that one part of the application needs.
"""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

from bot.config.values import (
    ChannelIds,
    Credential,
    DatabaseUrl,
    LargeNumber,
    Lowercase,
    NatsUrls,
    ServerIds,
    TypedPath,
    ZoneName,
)

GEMINI_MODEL = "gemini-3.8-flash"
GEMINI_FALLBACK_MODEL = "gemini-3.5-flash-lite"


class AssistantSettings(BaseModel):
    """The chat model and its use."""

    timezone: ZoneName = "UTC"  # of a server that has chosen none
    chat_provider: Annotated[Literal["gemini", "openai", "none"], Lowercase] = "gemini"
    chat_model: str | None = None
    chat_fallback_model: str | None = None  # tried when the first fails, or "none"
    chat_context_tokens: int | None = Field(default=None, ge=4000)  # unset, the server is asked
    chat_timeout_seconds: float = Field(default=60, gt=0, le=200)  # for one request
    gemini_api_key: Credential | None = None
    gemini_base_url: str | None = None
    gemini_api_version: str = "v1"
    openai_api_key: Credential | None = None
    openai_base_url: str | None = None  # any compatible endpoint
    openai_dialect: Annotated[Literal["auto", "responses", "chat"], Lowercase] = "auto"
    requests_per_hour: int = Field(default=20, ge=1)  # one member's questions and summaries
    daily_token_budget: int = Field(default=5_000_000, ge=0)  # one server's
    schedule_budget_share: float = Field(default=0.25, ge=0, le=1)  # only schedules may use it

    @model_validator(mode="after")
    def _endpoint_is_named(self) -> Self:
        if self.chat_provider == "openai":
            if not self.chat_model:
                raise ValueError("CHAT_PROVIDER=openai needs the model's name in CHAT_MODEL.")
            if not (self.openai_base_url or self.openai_api_key):
                raise ValueError("CHAT_PROVIDER=openai needs OPENAI_BASE_URL or OPENAI_API_KEY.")
        return self

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def chat_models(self) -> tuple[str, ...]:
        """The models to try, in order. Empty where none is configured."""
        if self.chat_provider == "openai":
            names = [self.chat_model, self.chat_fallback_model]
        elif self.chat_provider == "gemini" and self.gemini_api_key:
            names = [
                self.chat_model or GEMINI_MODEL,
                self.chat_fallback_model or GEMINI_FALLBACK_MODEL,
            ]
        else:
            names = []
        return tuple(dict.fromkeys(name for name in names if name and name.lower() != "none"))


class MirrorSettings(BaseModel):
    """What is stored, and how history is read."""

    excluded_channels: ChannelIds = frozenset()  # and categories; they are never stored
    erase_after_days: float = Field(default=7, ge=0, le=3650)  # from the bot's leaving a server
    # Discord allows a bot 50 in all, and bans a host for 10,000 refusals in 10 minutes.
    backfill_requests_per_second: float = Field(default=10, gt=0, le=15)
    rescan_days: float = Field(default=30, ge=1, le=3650)  # at most; a gap starts a rescan sooner


class HelpdeskSettings(BaseModel):
    """The replies to new forum posts."""

    helpdesk_wait_seconds: float = Field(default=30, ge=1, le=600)  # of the asker's silence
    helpdesk_replies_per_hour: int = Field(default=10, ge=1)  # one server's


class ScalingSettings(BaseModel):
    """The fleet and the HTTP listener."""

    nats_url: NatsUrls | None = None  # one server, or several of a cluster
    nats_user: str | None = None
    nats_password: SecretStr | None = None
    nats_token: SecretStr | None = None
    nats_ca_file: TypedPath | None = None  # the authority that signed NATS's certificate
    nats_cert_file: TypedPath | None = None  # this client's certificate
    nats_key_file: TypedPath | None = None  # its key, if that is not in the same file
    # Where benchmarks/fleet.py finds that dividing a search starts to pay.
    fleet_min_messages: LargeNumber = Field(default=3_000_000, ge=0)
    metrics_port: int | None = Field(default=None, ge=1, le=65535)  # unset, none is opened
    metrics_host: str = "127.0.0.1"

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        if bool(self.nats_user) != bool(self.nats_password):
            raise ValueError("NATS_USER and NATS_PASSWORD go together. Set both or neither")
        if self.nats_user and self.nats_token:
            raise ValueError("NATS takes a user or a token. Unset NATS_USER or NATS_TOKEN")
        if self.nats_key_file and not self.nats_cert_file:
            raise ValueError("NATS_KEY_FILE needs its certificate. Set NATS_CERT_FILE")
        return self


def _default_data_dir() -> Path:
    if sys.platform == "linux" and os.geteuid() == 0:
        return Path("/var/lib/backscroll")
    return platformdirs.user_data_path("backscroll", appauthor=False)


class Settings(AssistantSettings, MirrorSettings, HelpdeskSettings, ScalingSettings):
    """A field's variable is its name in capitals, unless it has an alias."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True)

    discord_token: Credential | None = None
    allowed_servers: ServerIds = frozenset()  # further ones that a public bot serves
    support_contact: str | None = Field(default=None, max_length=200)  # named in /help
    # For the index and the embedded Postgres.
    data_dir: TypedPath = Field(
        default_factory=_default_data_dir, validation_alias="BACKSCROLL_DATA_DIR"
    )
    # For downloads: the local embedding model and Postgres itself.
    cache_dir: TypedPath = Field(
        default_factory=lambda: platformdirs.user_cache_path("backscroll", appauthor=False),
        validation_alias="BACKSCROLL_CACHE_DIR",
    )
    database_url: DatabaseUrl | None = None  # unset, Postgres is embedded
    log_level: Annotated[Literal["debug", "info", "warning", "error"], Lowercase] = "info"
    embeddings_enabled: bool = True
    # Any but the local one is sent the text of every message.
    embeddings_provider: Annotated[Literal["local", "gemini", "openai"], Lowercase] = "local"
    embeddings_model: str | None = None  # unset, the provider's usual one
    embeddings_width: int | None = Field(default=None, ge=16, le=4000)  # asked of a remote provider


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

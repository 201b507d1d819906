"""The settings of the fleet and of the HTTP listener."""

import re
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, SecretStr, field_validator, model_validator

from bot.config.values import TypedPath

_ADDRESS = re.compile(r"(?:(?P<scheme>\w+)://)?(?P<place>[^/]*)/?")


class ScalingSettings(BaseModel):
    nats_url: SecretStr | None = Field(
        default=None,
        description="The NATS server through which searches are divided, or several of a cluster.",
    )
    nats_user: str | None = Field(default=None, description="The name to log in to NATS with.")
    nats_password: SecretStr | None = Field(default=None, description="That user's password.")
    nats_token: SecretStr | None = Field(
        default=None, description="A token for NATS, in place of a user and a password."
    )
    nats_ca_file: TypedPath | None = Field(
        default=None, description="The authority that signed NATS's certificate, as PEM."
    )
    nats_cert_file: TypedPath | None = Field(
        default=None, description="A client certificate for NATS, as PEM."
    )
    nats_key_file: TypedPath | None = Field(
        default=None, description="That certificate's key, if it is not in the same file."
    )
    fleet_min_messages: int = Field(
        default=3_000_000,  # where benchmarks/fleet.py finds that it starts to pay
        ge=0,
        description="The fewest messages at which a search is divided.",
    )
    metrics_port: int | None = Field(
        default=None,
        ge=1,
        le=65535,
        description="The port for health, readiness and Prometheus metrics. Unset, none is opened.",
    )
    metrics_host: str = Field(default="127.0.0.1", description="The address to open that port on.")

    @field_validator("nats_url", mode="before")
    @classmethod
    def _parse_addresses(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        return ",".join(map(_address, value.replace(",", " ").split() or [""]))

    @field_validator("fleet_min_messages", mode="before")
    @classmethod
    def _drop_separators(cls, value: object) -> object:
        grouped = isinstance(value, str) and re.fullmatch(r"\d{1,3}([,. ]\d{3})+", value)
        return re.sub(r"\D", "", str(value)) if grouped else value

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        if bool(self.nats_user) != bool(self.nats_password):
            raise ValueError("NATS_USER and NATS_PASSWORD go together. Set both or neither")
        if self.nats_user and self.nats_token:
            raise ValueError("NATS takes a user or a token. Unset NATS_USER or NATS_TOKEN")
        if self.nats_key_file and not self.nats_cert_file:
            raise ValueError("NATS_KEY_FILE needs its certificate. Set NATS_CERT_FILE")
        return self


def _address(text: str) -> str:
    """The error never quotes the address, which may hold a password."""
    if match := _ADDRESS.fullmatch(text):
        scheme = (match["scheme"] or "nats").lower()
        try:
            parts = urlsplit(f"{scheme}://{match['place']}")
            if scheme in ("nats", "tls") and parts.hostname and parts.port != 0:
                return parts.geturl()
        except ValueError:
            pass
    raise ValueError(
        "it is not a NATS address. Write it as nats://host:4222 or tls://host:4222, and put "
        "any password in NATS_PASSWORD"
    )

"""The broker that the settings describe."""

import ssl
from importlib.util import find_spec
from typing import TYPE_CHECKING

from bot.config.settings import ScalingSettings
from bot.errors import UserError

if TYPE_CHECKING:
    from searchlib.fleet.link import Broker


def create_broker(settings: ScalingSettings) -> "Broker":
    if not settings.nats_url:
        raise UserError(
            "NATS_URL is not set. Nodes find each other through NATS: "
            "see docs/reference/scaling.md."
        )
    if not find_spec("nats"):
        raise UserError(
            "NATS_URL is set, but the NATS client is missing. Run `pip install '.[fleet]'` in "
            "the checkout, or unset it."
        )
    from searchlib.fleet.link import Broker

    password, token = settings.nats_password, settings.nats_token
    return Broker(
        tuple(settings.nats_url.get_secret_value().split(",")),
        settings.nats_user,
        password.get_secret_value() if password else None,
        token.get_secret_value() if token else None,
        _tls(settings),
    )


def _tls(settings: ScalingSettings) -> ssl.SSLContext | None:
    if not settings.nats_ca_file and not settings.nats_cert_file:
        return None
    names = "NATS_CA_FILE"
    try:
        context = ssl.create_default_context(cafile=settings.nats_ca_file)
        if settings.nats_cert_file:
            names = "NATS_CERT_FILE or NATS_KEY_FILE"
            # With no password given, OpenSSL would wait for one to be typed.
            context.load_cert_chain(settings.nats_cert_file, settings.nats_key_file, password="")
    except OSError as error:
        reason = "it is not valid" if isinstance(error, ssl.SSLError) else error.strerror
        raise UserError(
            f"{names} cannot be used: {reason}. Name a PEM file that has no passphrase."
        ) from None
    return context

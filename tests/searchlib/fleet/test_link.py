"""Credentials and TLS, from the settings to a real broker."""

import subprocess

import pytest

from bot.config.settings import Settings
from bot.errors import UserError
from bot.ops.doctor import check_fleet
from bot.runtime.opening import create_broker
from searchlib.fleet.link import BrokerError, connected
from tests.searchlib.chat import until

PASSWORD = "p@ss/w0rd"


async def connect(**settings):
    async with connected(create_broker(Settings(**settings))) as client:
        await client.flush()
        return client.is_connected


@pytest.fixture
def certificate(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    options = (
        "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1"
    )
    command = ["openssl", *options.split(), "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


@pytest.mark.parametrize(
    ("config", "login", "secret"),
    [
        (f'user: bot, password: "{PASSWORD}"', {"nats_user": "bot"}, "nats_password"),
        (f'token: "{PASSWORD}"', {}, "nats_token"),
    ],
    ids=["password", "token"],
)
async def test_credentials(start_nats, config, login, secret):
    server = await start_nats(f"authorization {{ {config} }}")
    assert await connect(nats_url=server.url, **login, **{secret: PASSWORD})
    with pytest.raises(BrokerError, match="Authorization Violation") as refusal:
        await connect(nats_url=server.url, **login, **{secret: "mistaken"})
    assert "mistaken" not in str(refusal.value)


async def test_tls_checks_both_sides_and_never_falls_back_to_plain(start_nats, certificate):
    cert, key = certificate
    files = f'cert_file: "{cert}", key_file: "{key}", ca_file: "{cert}"'
    secure, plain = await start_nats(f"tls {{ {files}, verify: true }}"), await start_nats()
    own = {"nats_cert_file": cert, "nats_key_file": key}
    assert await connect(nats_url=secure.url, nats_ca_file=cert, **own)
    for settings in (
        {"nats_url": secure.url, **own},
        {"nats_url": secure.url, "nats_ca_file": cert},
        {"nats_url": plain.url, "nats_ca_file": cert},
        {"nats_url": plain.url.replace("nats:", "tls:")},
    ):
        with pytest.raises(BrokerError):
            await connect(**settings)


async def test_any_server_of_a_cluster_will_do(start_nats):
    gone, there = await start_nats(), await start_nats()
    gone.kill()
    assert await connect(nats_url=f"{gone.url}, 127.0.0.1:{there.port}")
    with pytest.raises(BrokerError, match=str(gone.port)):
        await connect(nats_url=gone.url)


def test_a_bad_certificate_file_is_named(tmp_path):
    (tmp_path / "notes.pem").write_text("not a certificate")
    for name, file, message in (
        ("nats_ca_file", "absent.pem", "NATS_CA_FILE cannot be used: No such file"),
        (
            "nats_cert_file",
            "notes.pem",
            "NATS_CERT_FILE .* is not valid",
        ),
    ):
        with pytest.raises(UserError, match=message):
            create_broker(Settings(nats_url="127.0.0.1", **{name: tmp_path / file}))


async def test_the_doctor_names_the_nodes_or_the_brokers_fault(chat, nats, serve, join):
    async def findings():
        return [f"{each.verdict} {each.text}" async for each in check_fleet(chat.library)]

    assert await findings() == []
    await serve()
    await join(chat.library, 5000)

    async def found():
        return await findings() == ["ok Searches are divided with 1 node from 5,000 messages."]

    await until(found)
    nats.kill()
    await join(chat.library)
    [finding] = await findings()
    assert finding.startswith("FAIL NATS could not be used")

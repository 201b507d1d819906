import pytest
from pydantic import ValidationError

from bot.config.settings import Settings


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("broker", "nats://broker"),
        ("NATS://broker:4222/", "nats://broker:4222"),
        ("tls://me:secret@a:1, [::1]:2", "tls://me:secret@a:1,nats://[::1]:2"),
    ],
)
def test_the_brokers_address_as_people_write_it(typed, meant):
    assert Settings(nats_url=typed).nats_url.get_secret_value() == meant


@pytest.mark.parametrize("typed", ["2000000", "2,000,000", "2 000 000", "2.000.000", "2_000_000"])
def test_the_floor_as_people_write_it(typed):
    assert Settings(fleet_min_messages=typed).fleet_min_messages == 2_000_000


@pytest.mark.parametrize(
    ("half", "remedy"),
    [
        ({"nats_user": "me"}, "Set both"),
        ({"nats_user": "me", "nats_password": "a", "nats_token": "b"}, "a user or a token"),
        ({"nats_key_file": "key.pem"}, "Set NATS_CERT_FILE"),
    ],
)
def test_credentials_that_do_not_go_together(half, remedy):
    with pytest.raises(ValidationError, match=remedy):
        Settings(**half)


@pytest.mark.parametrize(
    ("url", "unset", "line"),
    [
        ("", None, "NATS_URL is not set."),
        ("nats://127.0.0.1:1", "DATABASE_URL", "DATABASE_URL is not set."),
        ("http://me:secret@127.0.0.1:1", None, "NATS_URL is not valid"),
        ("nats://me:secret/1@127.0.0.1:1", None, "NATS_URL is not valid"),
        ("127.0.0.1:secret", None, "NATS_URL is not valid"),
    ],
)
def test_a_node_that_cannot_start_says_why(backscroll, monkeypatch, url, unset, line):
    monkeypatch.setenv("NATS_URL", url)
    if unset:
        monkeypatch.delenv(unset)
    status, _, err = backscroll("node")
    assert (status, err.count("\n")) == (1, 1)
    assert line in err
    assert "secret" not in err

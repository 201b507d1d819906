from structlog.testing import capture_logs

from searchlib import StoreError


async def test_an_outage_in_a_listener_is_a_warning_and_a_bug_is_an_error(sim):
    with capture_logs() as logs:
        for error in (StoreError("Postgres is down."), KeyError("a member's words")):
            try:
                raise error
            except Exception:
                await type(sim.bot).on_error(sim.bot, "on_raw_message_delete")
    assert [(line["log_level"], line.get("reason")) for line in logs] == [
        ("warning", "Postgres is down."),
        ("error", None),
    ]

import json
import subprocess
import sys

PROGRAM = """
import logging, structlog
from bot.runtime.logs import configure_logs
configure_logs("debug", as_json=True)
secret = "private remark"
logging.getLogger("discord.gateway").debug(secret)
try:
    raise ExceptionGroup(secret, [KeyError(secret)])
except Exception:
    structlog.get_logger("bot.x").exception("Ours", channel=1)
    logging.getLogger("asyncio").exception(f"Theirs\\nfuture: <Task exception={secret}>")
"""


def test_failures_are_logged_by_type_and_place_and_never_by_what_they_quote():
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True
    )
    lines = [json.loads(line) for line in result.stderr.splitlines()]
    assert [(line["event"], line["raised"]) for line in lines] == [
        ("Ours", "ExceptionGroup < KeyError"),
        ("Theirs", "ExceptionGroup < KeyError"),
    ]
    assert lines[0]["at"] == ["<string>:8"]
    assert "private" not in result.stderr
    assert not result.stdout

import pytest
from pydantic import ValidationError

from bot.config.settings import MirrorSettings
from bot.mirror.text import Attachment, MessageParts, compose_text


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("<@1> <@!1> <@&2>", "@Ana @Ana @mods"),
        ("<@3> <@&4>", "@unknown-user @deleted-role"),
        ("see <#5>", "see <#5>"),
        ("<:wave:6> <a:spin:7> </admin status:8>", ":wave: :spin: /admin status"),
        ("at <t:1767225600:R>", "at 2026-01-01 00:00 UTC"),
        ("<t:99999999999>", "5138-11-16 09:46 UTC"),
        ("`<@1>` and ```\n<@1>\n``` <@1>", "`<@1>` and ```\n<@1>\n``` @Ana"),
    ],
)
def test_tokens_read_as_they_do_in_discord(written, stored):
    assert compose_text(MessageParts(written), {1: "Ana", 2: "mods"}) == stored


def test_a_files_contents_are_not_taken_for_mentions():
    message_parts = MessageParts(attachments=(Attachment("a.log", text="<@1>"),))
    assert compose_text(message_parts, {1: "Ana"}) == "[file: a.log]\n<@1>"


@pytest.mark.parametrize("template", ["{},{}", " {} , {}, ", "<#{}> <#{}>", '["{}", "{}"]'])
def test_excluded_channels_are_read_as_people_type_them(template):
    ids = 123456789012345678, 1234567890123456789
    assert MirrorSettings(excluded_channels=template.format(*ids)).excluded_channels == set(ids)


@pytest.mark.parametrize("value", ["#general", "42", "9" * 19])
def test_an_excluded_channel_that_is_no_id_is_refused(value):
    with pytest.raises(ValidationError, match="Copy Channel ID"):
        MirrorSettings(excluded_channels=value)

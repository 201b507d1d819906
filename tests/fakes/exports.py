"""Writing files as DiscordChatExporter does."""

import json
from datetime import UTC, datetime, timedelta

SERVER, CATEGORY, GENERAL = 10, 20, 30
START = datetime(2025, 3, 1, tzinfo=UTC)


def user(name="ana", user_id=7, **fields):
    return {"id": str(user_id), "name": name, "discriminator": "0000", "isBot": False} | fields


def bot_account(name="helper", user_id=8, **fields):
    return user(name, user_id, discriminator="1411", isBot=True) | fields


def webhook(name, webhook_id=900):
    return user(name, webhook_id, nickname=name, isBot=True)


def message(message_id, content, **fields):
    """A message sent `message_id` minutes after the start."""
    return {
        "id": str(message_id),
        "type": "Default",
        "timestamp": (START + timedelta(minutes=message_id)).isoformat(),
        "timestampEdited": None,
        "isPinned": False,
        "content": content,
        "author": user(),
        "attachments": [],
        "embeds": [],
        "reactions": [],
        "mentions": [],
    } | fields


def export(messages, channel_id=GENERAL, exported_at=None, server_id=SERVER, **channel):
    return {
        "guild": {"id": str(server_id), "name": "Allotments", "iconUrl": ""},
        "channel": {
            "id": str(channel_id),
            "type": "GuildTextChat",
            "categoryId": str(CATEGORY),
            "category": "Text Channels",
            "name": "general",
            "topic": None,
        }
        | channel,
        "dateRange": {"after": None, "before": None},
        **({"exportedAt": exported_at} if exported_at else {}),
        "messages": messages,
        "messageCount": len(messages),
    }


def thread(messages, thread_id, parent_id=GENERAL, parent="general", **fields):
    place = {"type": "GuildPublicThread", "categoryId": str(parent_id), "category": parent}
    return export(messages, thread_id, **place | {"name": "a thread"} | fields)


def write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2, ensure_ascii=False), encoding="utf-8")
    return path

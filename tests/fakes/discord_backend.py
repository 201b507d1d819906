"""simcord's model of Discord, corrected where it is kinder than the real thing.

Uncorrected, it shows the bot hidden channels, caches archived threads and pages history wrongly,
so a bot that leaks or loses messages would pass.
"""

from bisect import bisect_left, bisect_right
from contextlib import suppress
from itertools import islice

import discord
from simcord.backend import Backend, errors, serializers
from simcord.backend.access import channel_accessible
from simcord.backend.models import Overwrite
from simcord.enums import VOICE_CHANNEL_TYPES, ChannelType, OverwriteType
from simcord.http import router
from simcord.http._helpers import message_response
from simcord.http.routes import channels as channel_routes
from simcord.http.routes import messages as message_routes

OBFUSCATED = 1 << 17
ACCESS_EVENTS = {"CHANNEL_UPDATE", "GUILD_ROLE_UPDATE", "GUILD_ROLE_DELETE", "GUILD_MEMBER_UPDATE"}


class CorrectedBackend(Backend):
    def __init__(self):
        super().__init__()
        self.age_restricted = set()
        self.nonces = {}
        self._obfuscated = set()

    def bot_sees(self, channel_id):
        return channel_accessible(self, int(channel_id), self.bot_user.id)

    def deny(self, channel_id, target_id, **permissions):
        """Set a member's or role's overwrite: `deny(channel.id, bot_id, view_channel=True)`."""
        kind = OverwriteType.MEMBER if target_id in self.users else OverwriteType.ROLE
        denied = discord.Permissions(**permissions).value
        self.set_overwrite(channel_id, Overwrite(target_id, kind, deny=denied))

    def archive(self, thread_id, archived=True):
        changes = {"archived": archived, "archive_timestamp": self.now_iso()}
        self.edit_channel(thread_id, {}, thread_metadata=changes)

    def lock(self, thread_id, locked=True):
        self.edit_channel(thread_id, {}, thread_metadata={"locked": locked})

    def restrict_by_age(self, channel_id):
        self.age_restricted.add(channel_id)
        self.announce_channel_update(channel_id)

    def commit_message(self, message, *, broadcast=True):
        channel = self.get_channel(message.channel_id)
        if channel.is_thread:
            if channel.thread_metadata.archived and broadcast:
                self.archive(channel.id, False)
            in_forum = self.channels[channel.parent_id].type == ChannelType.FORUM
            if in_forum and not channel.message_count:
                message.id = channel.id
        return super().commit_message(message, broadcast=broadcast)

    def add_thread_member(self, thread_id, user_id):
        thread = self.get_thread(thread_id)
        if user_id == self.bot_user.id and not self.bot_sees(thread_id):
            thread.thread_members[user_id] = self.now_iso()
            self.emit("THREAD_CREATE", serializers.thread_payload(self, thread))
        return super().add_thread_member(thread_id, user_id)

    def delete_channel(self, channel_id):
        for child in [c for c in self.channels.values() if c.parent_id == channel_id]:
            if child.is_thread:  # Discord announces only the parent's deletion
                del self.channels[child.id], self.messages[child.id]
                self.guilds[child.guild_id].thread_ids.remove(child.id)
            else:
                self.edit_channel(child.id, {"parent_id": None})
        super().delete_channel(channel_id)

    def emit(self, event, payload):
        if event == "GUILD_CREATE":
            payload = self.guild_as_seen(int(payload["id"]))
        elif event in ("CHANNEL_CREATE", "CHANNEL_UPDATE"):
            regained = int(payload["id"]) in self._obfuscated and self.bot_sees(payload["id"])
            super().emit(event, self._channel_as_seen(self.channels[int(payload["id"])]))
            if regained:
                self._sync_threads(self.channels[int(payload["id"])])
            return
        elif event == "GUILD_UPDATE":
            payload = self.guild_as_seen(int(payload["id"]))
        elif event == "GUILD_ROLE_UPDATE":
            role = self._role_as_seen(int(payload["guild_id"]), payload["role"])
            payload = {**payload, "role": role}
        elif not self._delivered(event, payload):
            return
        super().emit(event, payload)
        if event in ACCESS_EVENTS:
            for channel_id in self.guilds[int(payload["guild_id"])].channel_ids:
                if self.bot_sees(channel_id) == (channel_id in self._obfuscated):
                    self.announce_channel_update(channel_id)

    def ready(self):
        return {
            "v": 10,
            "user": serializers.user_payload(self.bot_user),
            "guilds": [{"id": str(each), "unavailable": True} for each in self.guilds],
            "application": {"id": str(self.application_id), "flags": 0},
        }

    def guild_as_seen(self, guild_id):
        guild = self.guilds[guild_id]
        return {
            **serializers.guild_create_payload(self, guild),
            "roles": [
                self._role_as_seen(guild_id, each) for each in serializers.roles_payload(guild)
            ],
            "channels": [self._channel_as_seen(self.channels[each]) for each in guild.channel_ids],
            "threads": self._active_threads_seen(guild_id),
        }

    def _delivered(self, event, payload):
        if event.startswith("MESSAGE_") or event == "CHANNEL_PINS_UPDATE":
            return self.bot_sees(payload["channel_id"])
        if event == "THREAD_DELETE":
            return self.bot_sees(payload["parent_id"])
        if event.startswith("THREAD_"):
            removed = payload.get("removed_member_ids", ())
            return self.bot_sees(payload["id"]) or str(self.bot_user.id) in removed
        return True

    def _role_as_seen(self, guild_id, role):
        bot = self.guilds[guild_id].members.get(self.bot_user.id)
        if role["managed"] and bot and int(role["id"]) in bot.role_ids:
            return {**role, "tags": {"bot_id": str(self.bot_user.id)}}
        return role

    def _channel_as_seen(self, channel):
        payload = dict(serializers.channel_payload(self, channel))
        if self.bot_sees(channel.id):
            self._obfuscated.discard(channel.id)
            return {**payload, "nsfw": channel.id in self.age_restricted}
        self._obfuscated.add(channel.id)
        denied = str(discord.Permissions.view_channel.flag)
        everyone = {"id": str(channel.guild_id), "type": 0, "allow": "0", "deny": denied}
        return {
            **payload,
            "name": "___hidden___",
            "topic": None,
            "last_message_id": None,
            "available_tags": [],
            "flags": OBFUSCATED,
            "permission_overwrites": [everyone],
        }

    def _active_threads_seen(self, guild_id):
        threads = [thread for thread in self.active_threads(guild_id) if self.bot_sees(thread.id)]
        return [serializers.thread_payload(self, thread) for thread in threads]

    def _sync_threads(self, channel):
        threads = self._active_threads_seen(channel.guild_id)
        payload = {
            "guild_id": str(channel.guild_id),
            "channel_ids": [str(channel.id)],
            "threads": [thread for thread in threads if thread["parent_id"] == str(channel.id)],
            "members": [],
        }
        super().emit("THREAD_LIST_SYNC", payload)


def _replaces(method, template):
    def register(handler):
        # Of two equal templates, the router takes the first.
        router._ROUTES[method].insert(0, (template.strip("/").split("/"), handler))
        return handler

    return register


@_replaces("GET", "/channels/{channel_id}/messages")
def _history(request):
    backend, bot_id = request.backend, request.backend.bot_user.id
    channel = request.require_channel_permissions(request.int_arg("channel_id"))
    if channel.type in VOICE_CHANNEL_TYPES:
        request.require_channel_permissions(channel.id, "connect")
    if not channel_accessible(backend, channel.id, bot_id, history=True):
        return []
    messages = backend.messages[channel.id]
    ids, limit = sorted(messages), int(request.params.get("limit", 50))
    if "around" in request.params:
        place, earlier = bisect_left(ids, int(request.params["around"])), limit // 2
    elif "after" in request.params:
        place, earlier = bisect_right(ids, int(request.params["after"])), 0
    else:
        place, earlier = bisect_left(ids, int(request.params.get("before", 2**64))), limit

    def first(count, some):
        return list(islice((messages[k] for k in some if not messages[k].is_ephemeral), count))

    page = first(limit - earlier, ids[place:])[::-1] + first(earlier, reversed(ids[:place]))
    return [message_response(request, each) for each in page]


def _page_of_threads(request, listing, by_id=False):
    def position(value):
        return int(value) if by_id else discord.utils.parse_time(value)

    def key(thread):
        return position(thread["id"] if by_id else thread["thread_metadata"]["archive_timestamp"])

    threads = sorted(listing["threads"], key=key, reverse=True)
    if before := request.params.get("before"):
        threads = [thread for thread in threads if key(thread) < position(before)]
    limit = int(request.params.get("limit", 50))
    return {**listing, "threads": threads[:limit], "has_more": len(threads) > limit}


@_replaces("GET", "/channels/{channel_id}/threads/archived/public")
def _archived_public(request):
    return _page_of_threads(request, channel_routes.archived_public_threads(request))


@_replaces("GET", "/channels/{channel_id}/threads/archived/private")
def _archived_private(request):
    return _page_of_threads(request, channel_routes.archived_private_threads(request))


@_replaces("GET", "/channels/{channel_id}/users/@me/threads/archived/private")
def _archived_joined(request):
    listing = channel_routes.joined_archived_private_threads(request)
    return _page_of_threads(request, listing, by_id=True)


def _thread_state(request):
    """Whether the channel is archived, and whether it is locked against the bot."""
    channel = request.require_channel_permissions(request.int_arg("channel_id"))
    if not channel.is_thread:
        return False, False
    locked = channel.thread_metadata.locked
    with suppress(errors.BackendError):
        request.require_channel_permissions(channel.id, "manage_threads")
        locked = False
    return channel.thread_metadata.archived, locked


def _locked():
    return errors.BackendError(403, 160005, "Thread is locked")


@_replaces("PATCH", "/channels/{channel_id}/messages/{message_id}")
def _edit(request):
    archived, locked = _thread_state(request)
    if locked:
        raise _locked()
    if archived:
        raise errors.BackendError(400, 50083, "Thread is archived")
    return message_routes.edit_message(request)


@_replaces("DELETE", "/channels/{channel_id}/messages/{message_id}")
def _delete(request):
    if all(_thread_state(request)):
        raise _locked()
    return message_routes.delete_message(request)


@_replaces("POST", "/channels/{channel_id}/messages")
def _send(request):
    backend, body = request.backend, request.body()
    if _thread_state(request)[1]:
        raise _locked()
    for user_id in backend.get_channel(request.int_arg("channel_id")).recipient_ids:
        if not any(user_id in guild.members for guild in backend.guilds.values()):
            raise errors.BackendError(403, 50278, "Cannot send messages: no mutual guilds")
    if not body.get("enforce_nonce") or not isinstance(backend, CorrectedBackend):
        return message_routes.send_message(request)
    sent_at, reply = backend.nonces.get(body["nonce"], (None, None))
    if sent_at is None or (backend.clock.now() - sent_at).total_seconds() > 120:
        reply = message_routes.send_message(request)
        backend.nonces[body["nonce"]] = backend.clock.now(), reply
    return reply

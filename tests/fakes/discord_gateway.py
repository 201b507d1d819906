"""Discord's gateway protocol over a real WebSocket: sessions, resumes and member chunks."""

import asyncio
import json
from collections import deque
from contextlib import suppress

import discord
from aiohttp import WSMsgType, web
from simcord import intents as intent_rules
from simcord.backend import serializers

DISPATCH = 0
HEARTBEAT = 1
IDENTIFY = 2
RESUME = 6
REQUEST_MEMBERS = 8
INVALID = 9
HELLO = 10
ACK = 11

REPLAYABLE = 100_000  # events
CHUNK = 1000  # members


class Gateway:
    """One bot's connection. A session gathers events while its socket is down, as Discord's do."""

    def __init__(self, backend):
        self.backend = backend
        self.url = None
        self.identified = 0
        self.resumed = 0
        self._intents = None  # None while there is no session
        self._sequence = 0
        self._log = deque(maxlen=REPLAYABLE)
        self._frames = None  # None while no socket has the session
        self._sockets = set()
        backend.subscribers.append(self._dispatch)

    @property
    def connected(self):
        return self._frames is not None

    async def drop(self, *, resumable=True):
        """Close the socket. Unless it is resumable, events are lost until the next IDENTIFY."""
        self._frames = None
        if not resumable:
            self._intents = None
        for socket in list(self._sockets):
            await socket.close(code=4000)

    async def serve(self, request):
        socket = web.WebSocketResponse(max_msg_size=0, compress=False)
        await socket.prepare(request)
        frames = asyncio.Queue()
        frames.put_nowait(_frame(HELLO, {"heartbeat_interval": 41_250}))
        sender = asyncio.create_task(_send_all(socket, frames))
        self._sockets.add(socket)
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    self._receive(json.loads(message.data), frames)
        finally:
            self._sockets.discard(socket)
            sender.cancel()
            if self._frames is frames:
                self._frames = None
        return socket

    def _receive(self, frame, frames):
        operation, data = frame["op"], frame["d"]
        if operation == HEARTBEAT:
            frames.put_nowait(_frame(ACK))
        elif operation == IDENTIFY:
            self._identify(data, frames)
        elif operation == RESUME:
            self._resume(data, frames)
        elif operation == REQUEST_MEMBERS:
            self._send_members(data)

    def _identify(self, data, frames):
        self.identified += 1
        self._intents = discord.Intents._from_value(data["intents"])
        self._frames, self._sequence = frames, 0
        self._log.clear()
        session = {"session_id": str(self.identified), "resume_gateway_url": self.url}
        self._dispatch("READY", {**self.backend.ready(), **session})
        for guild_id in self.backend.guilds:
            self._dispatch("GUILD_CREATE", self.backend.guild_as_seen(guild_id))

    def _resume(self, data, frames):
        missed = self._sequence - (data["seq"] or 0)
        expired = self._intents is None or data["session_id"] != str(self.identified)
        if expired or missed > len(self._log):
            frames.put_nowait(_frame(INVALID, False))
            return
        self.resumed += 1
        self._frames = frames
        for frame in list(self._log)[len(self._log) - missed :]:
            frames.put_nowait(frame)
        self._dispatch("RESUMED", {})

    def _send_members(self, data):
        guild = self.backend.guilds.get(int(data["guild_id"]))
        if guild is None:
            return
        wanted = {int(each) for each in data.get("user_ids") or guild.members}
        members = [
            serializers.member_payload(self.backend, guild, member)
            for member in guild.members.values()
            if member.user_id in wanted
        ]
        starts = range(0, max(len(members), 1), CHUNK)
        for index, start in enumerate(starts):
            chunk = {
                "guild_id": str(guild.id),
                "members": members[start : start + CHUNK],
                "chunk_index": index,
                "chunk_count": len(starts),
                "nonce": data.get("nonce"),
            }
            self._dispatch("GUILD_MEMBERS_CHUNK", chunk)

    def _dispatch(self, event, payload):
        needed = intent_rules.required_intent(event, payload)
        if self._intents is None or (needed and not getattr(self._intents, needed)):
            return
        if event == "GUILD_CREATE":
            payload = dict(payload)
            intent_rules.prune_guild_create(payload, self._intents, self.backend.bot_user.id)
        self._sequence += 1
        frame = _frame(DISPATCH, payload, event, self._sequence)
        self._log.append(frame)
        if self._frames is not None:
            self._frames.put_nowait(frame)


def _frame(operation, data=None, event=None, sequence=None):
    return json.dumps({"op": operation, "d": data, "t": event, "s": sequence})


async def _send_all(socket, frames):
    with suppress(ConnectionError):
        while True:
            await socket.send_str(await frames.get())

"""The tool that finds channels and members by name."""

from datetime import tzinfo

from pydantic import Field

from searchlib import ChannelMatch, MemberMatch
from searchlib.text.passages import cut
from tools.definition import Binding, Tool
from tools.names import other_names
from tools.narrowing import Name
from tools.sources import Shown
from tools.transcript import one_line

_TOPIC_CHARS = 200


class Lookup(Tool):
    """Find channels, threads and members by a part of their name."""

    tool_name = "lookup"

    name: Name = Field(description="A part of the name, in any case")

    @property
    def activity(self) -> str:
        return f"Looking up “{self.name}”"

    async def run(self, binding: Binding, room: int) -> str:
        found = await binding.library.reader.lookup(binding.scope, self.name)
        binding.sources.note(
            Shown(
                channels=frozenset(channel.id for channel in found.channels),
                members=frozenset(member.id for member in found.members),
            )
        )
        lines = [_channel(channel, binding.zone) for channel in found.channels]
        lines += map(_member, found.members)
        if found.cut:
            lines.append("Cut: more names match.")
        return "\n".join(map(one_line, lines)) or "No name matched."


def _channel(channel: ChannelMatch, zone: tzinfo) -> str:
    facts = [f"{channel.kind} #{channel.name} (id {channel.id})"]
    if channel.topic:
        facts.append(f"topic: {cut(channel.topic, _TOPIC_CHARS)}")
    if channel.kind.is_thread:
        if channel.tags:
            facts.append(f"tags: {', '.join(channel.tags)}")
        facts.append(f"{channel.messages} messages")
        if channel.last_activity:
            facts.append(f"last active {channel.last_activity.astimezone(zone):%Y-%m-%d}")
    return "; ".join(facts)


def _member(member: MemberMatch) -> str:
    """No count of messages: it spans channels, so Share could not tell who may know it."""
    facts = [*other_names(member), f"id {member.id}"]
    return f"member {member.name} ({', '.join(facts)})"

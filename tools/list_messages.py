"""The tool that lists messages by time, whatever they say."""

from pydantic import Field

from searchlib import Result
from tools.definition import Binding, ToolError
from tools.narrowing import Name, Narrowed, member_ids, message_id
from tools.transcript import fitting, loading_note, transcript


class ListMessages(Narrowed):
    """List the newest messages that pass the filters, whatever they say. Use it for what happened
    in a period, what someone last said, or what is pinned.
    """

    tool_name = "list_messages"

    mentioning: Name | None = Field(None, description="A member")
    oldest_first: bool = False
    limit: int | None = Field(
        None, description="1 to {profile.listed.most}, default {profile.listed.default}"
    )
    past: Name | None = Field(None, description="The message that a cut list named")

    @property
    def activity(self) -> str:
        return "Reading through messages"

    async def run(self, binding: Binding, room: int) -> str:
        reader, sources = binding.library.reader, binding.sources
        limit = binding.profile.listed.apply(self.limit)
        start = await self._start(binding)
        listing = await reader.recent(
            binding.scope,
            await self.filters(binding),
            limit=limit + 1,  # the list starts with `start` itself
            max_limit=limit + 1,
            oldest_first=self.oldest_first,
            mentioning=await self._mentioned(binding),
            start=start,
            text_chars=binding.profile.text_chars,
        )
        found = [message for message in listing.messages if not start or message.id != start.id]
        kept = fitting(found[:limit], room)

        lines = [transcript(kept, sources, binding.zone) if found else "No messages."]
        if len(kept) < len(found) or listing.next:
            which = "oldest" if self.oldest_first else "newest"
            more = f"; repeat with past={sources.handle(kept[-1])} for more" if kept else ""
            lines.append(f"Cut to the {which} {len(kept)}{more}.")
        if note := await loading_note(reader, binding.scope):
            lines.append(note)
        return "\n".join(lines)

    async def _start(self, binding: Binding) -> Result | None:
        if not self.past:
            return None
        if known := binding.sources.get(self.past):
            return known
        ids = filter(None, [message_id(binding, self.past)])
        for message in await binding.library.reader.messages(binding.scope, ids):
            return message
        raise ToolError("`past` takes the message that a cut list named.")

    async def _mentioned(self, binding: Binding) -> int | None:
        if not self.mentioning:
            return None
        first, *others = await member_ids(binding, self.mentioning)
        if others:
            raise ToolError("Several members have that name. Give an id.")
        return first

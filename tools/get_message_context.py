"""The tool that reads around one message."""

from collections.abc import Sequence

from pydantic import Field

from searchlib import Conversation, Filters, Result
from searchlib.request import MAX_NEIGHBOURS
from tools.definition import Binding, Tool, ToolError
from tools.narrowing import Name, message_id
from tools.sources import Sources
from tools.transcript import fitting, transcript

_NEIGHBOURS = 5


class GetMessageContext(Tool):
    """Read a message's neighbours, replies and backlinks, or the rest of a text that was cut."""

    tool_name = "get_message_context"

    message: Name = Field(description="A handle such as m12, or a link to a message")
    before: int = Field(_NEIGHBOURS, description=f"0 to {MAX_NEIGHBOURS}, default {_NEIGHBOURS}")
    after: int = Field(_NEIGHBOURS, description=f"0 to {MAX_NEIGHBOURS}, default {_NEIGHBOURS}")
    page: int | None = Field(None, description="Of its whole text, from 1")

    @property
    def activity(self) -> str:
        return "Reading the conversation around a message"

    async def run(self, binding: Binding, room: int) -> str:
        sources = binding.sources
        centre_id = message_id(binding, self.message)
        start, end = binding.period or (None, None)
        filters = Filters(after=start, before=end)
        context = centre_id and await binding.library.reader.context(
            binding.scope,
            centre_id,
            before=self.before,
            after=self.after,
            page=self.page,
            filters=filters,
            text_chars=binding.profile.text_chars,
        )
        if not context:
            raise ToolError("No such message.")

        centre = context.centre
        conversations = await binding.library.reader.conversations(
            binding.scope, [centre.id], filters, binding.profile.text_chars
        )
        conversation = conversations.get(centre.id) or Conversation((centre,))
        # The message that its thread was started from, or the first in the thread that it started.
        across = [each for each in conversation.messages if each.channel_id != centre.channel_id]
        found = [  # the most useful first, in case they do not all fit
            centre,
            *filter(None, [context.replied_to]),
            *across[:1],
            *context.replies,
            *context.after,
            *reversed(context.before),
            *context.backlinks,
        ]
        kept = fitting(found, room)
        lines = [transcript(kept, sources, binding.zone)]
        if backlinks := [sources.handle(each) for each in context.backlinks if each in kept]:
            lines.append(f"Linking to it: {' '.join(backlinks)}")
        if context.cut or len(kept) < len(found):
            lines.append("Cut: there are more messages than these.")
        if centre in kept:
            lines += _unread(conversation, centre, kept, sources)
        if context.pages > 1 or (self.page is None and centre.text.endswith("…")):
            lines.append(f"Pages in its whole text: {context.pages}.")
        return "\n".join(lines)


def _unread(
    conversation: Conversation, centre: Result, shown: Sequence[Result], sources: Sources
) -> list[str]:
    """Say whether the centre's conversation reaches beyond what is shown, and how to read on."""
    # Reading on stays in one channel, which is the thread if the centre started one.
    channel_id = conversation.messages[-1].channel_id
    here = {each.id: each for each in shown if each.channel_id == channel_id}
    if not here:
        return []
    unread = [
        each.id
        for each in conversation.messages
        if each.channel_id == channel_id and each.id not in here
    ]
    notes = []
    if earlier := [key for key in unread if key < centre.id]:
        start = sources.handle(here[min(key for key in here if key > earlier[-1])])
        notes.append(
            f"The conversation began earlier. Read message={start} before={MAX_NEIGHBOURS} after=0."
        )
    if later := [key for key in unread if key > centre.id]:
        start = sources.handle(here[max(key for key in here if key < later[0])])
        count = f"{'at least ' if conversation.goes_on else ''}{len(later)}"
        notes.append(
            f"The conversation goes on, for {count} more. "
            f"Read message={start} before=0 after={MAX_NEIGHBOURS}."
        )
    return notes

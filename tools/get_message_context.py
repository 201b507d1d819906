"""The tool that reads around one message."""

from pydantic import Field

from searchlib import Filters
from searchlib.request import MAX_NEIGHBOURS
from tools.definition import Binding, Tool, ToolError
from tools.narrowing import Name, message_id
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
        context = centre_id and await binding.library.reader.context(
            binding.scope,
            centre_id,
            before=self.before,
            after=self.after,
            page=self.page,
            filters=Filters(after=start, before=end),
            text_chars=binding.profile.text_chars,
        )
        if not context:
            raise ToolError("No such message.")

        found = [  # the most useful first, in case they do not all fit
            context.centre,
            *filter(None, [context.replied_to]),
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
        if context.pages > 1 or (self.page is None and context.centre.text.endswith("…")):
            lines.append(f"Pages in its whole text: {context.pages}.")
        return "\n".join(lines)

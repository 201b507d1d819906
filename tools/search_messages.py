"""The tool that finds the best-matching messages."""

import math

from pydantic import Field, field_validator

from searchlib import Query
from tools.definition import Binding, ToolError
from tools.narrowing import Narrowed
from tools.operators import refusal
from tools.transcript import fitting, transcript

_BEST_SHARE = 10  # one hit in so many is named as among the best
_ALL_WEAK = "All of these hits are weak: probably none is about this. Reword it, or say so."


class SearchMessages(Narrowed):
    """Find messages by words and meaning. A hit is often only the question: its context has the
    reply and the time of day.
    """

    tool_name = "search_messages"

    phrasings: list[str] = Field(
        description="Up to {profile.phrasings} ways to word it, a few words each. "
        '"a phrase", `or` and -word work'
    )
    limit: int | None = Field(
        None, description="1 to {profile.hits.most}, default {profile.hits.default}"
    )
    prefer_recent: bool = False

    @field_validator("phrasings", mode="before")
    @classmethod
    def _one_or_many(cls, phrasings: object) -> object:
        return [phrasings] if isinstance(phrasings, str) else phrasings

    @property
    def activity(self) -> str:
        return f"Searching for “{next(iter(self.phrasings), '')}”"

    async def run(self, binding: Binding, room: int) -> str:
        profile = binding.profile
        phrasings = tuple(phrasing for phrasing in self.phrasings if phrasing.strip())
        if not phrasings:
            raise ToolError("Give at least one phrasing. To read a period, use list_messages.")
        if reason := refusal(phrasings, lambda name: f"the argument `{name}`"):
            raise ToolError(reason)
        query = Query(
            phrasings[: profile.phrasings],
            mode=None,
            filters=await self.filters(binding),
            limit=profile.hits.apply(self.limit),
            max_limit=profile.hits.most,
            top_up=profile.top_up,
            prefer_recent=self.prefer_recent,
            context=0,
            text_chars=profile.text_chars,
        )
        answer = await binding.library.search(binding.scope, query)
        if answer.served_mode is None:
            raise ToolError(answer.notice or "The search could not run.")

        found = [hit.message for hit in answer.hits]
        kept = fitting(found, room)
        # Hits are scattered, so each would need a time of its own, and the day is what dates it.
        written = transcript(kept, binding.sources, binding.zone, times=False)
        lines = [written if found else "Nothing matched."]
        if found and answer.relevant is False:
            lines.insert(0, _ALL_WEAK)
        elif len(kept) > 1:
            best = kept[: math.ceil(len(kept) / _BEST_SHARE)]
            lines.append("Best: " + " ".join(map(binding.sources.handle, best)))
        if len(kept) < len(found) or len(found) == query.size:
            lines.append(f"Cut to the best {len(kept)}.")
        if len(phrasings) > profile.phrasings:
            lines.append(f"Phrasings after the first {profile.phrasings} were not used.")
        if answer.notice:
            lines.append(answer.notice)
        return "\n".join(lines)

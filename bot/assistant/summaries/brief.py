"""What is asked of a summary, and what comes back."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from bot.assistant.lines import Cited
from bot.options.times import Period
from searchlib import Filters


@dataclass(frozen=True, slots=True)
class Brief:
    title: str  # an empty one is replaced by the name of the channel, if there is just one
    period: Period
    channel_ids: frozenset[int] | None = None  # with their threads; None is the whole scope
    member_id: int | None = None  # whose replies, mentions and channels come first
    topics: tuple[str, ...] = ()
    zone: ZoneInfo | None = None  # for stating the period, where that is not the server's

    @property
    def filters(self) -> Filters:
        return Filters(self.channel_ids, after=self.period.start, before=self.period.end)


@dataclass(frozen=True, slots=True)
class Summary:
    cited: Cited
    channel_ids: frozenset[int]  # every channel that it drew on, cited or not
    left_out: bool  # some of the period's messages could not be confirmed

    @property
    def quiet(self) -> bool:
        """Whether the period holds nothing to tell."""
        return not self.cited.sources

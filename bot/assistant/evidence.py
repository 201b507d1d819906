"""What a question's own search found, written for a model in a given room.

The best conversations come first, each in one piece. Single matches fill the rest, since the
answer is often far down the list and a line of chat costs little.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from bot.access.gate import Gate
from bot.assistant.excerpts import Findings
from bot.assistant.quoting import Size
from searchlib import Hit, Result, Scope
from tools.sources import Sources
from tools.transcript import transcript

HITS = 100
MAX_CHARS = 9000  # more finds little more, and costs on every question

_CONVERSATION_CHARS = 500  # on average: enough for a question and its answers
_FIRST_HITS, _BEST_HITS = 3, 10
_FULLER_CHARS = 1500  # of one of the best messages, so that a model need not ask for the rest
_FULLER_PARTS = 6  # one message takes at most this part of the room

_CONVERSATIONS = "The conversations that best match the question, best first:"
_MATCHES = "Other matches, each without its conversation:"
_WEAK = "A search for the question found nothing that seems relevant. The closest messages:"
_NOTHING = "A search for the question found nothing."
_FAILED = "The search for the question failed. That does not mean that nothing matches."


@dataclass(frozen=True, slots=True)
class Evidence:
    findings: Findings
    hits: Sequence[Hit]  # those that may be shown
    fuller: Mapping[int, Result]  # longer texts of the best messages, by id

    def write(self, room: int, sources: Sources, zone: tzinfo) -> str:
        """Write at most `room` characters, or else only how the search went."""
        findings = self.findings
        notices = [findings.notice] if findings.notice else []
        if not self.hits:
            return "\n".join([_NOTHING if findings.searched else _FAILED, *notices])

        room = min(room, MAX_CHARS)
        longest = room // _FULLER_PARTS
        room -= len(_CONVERSATIONS) + len(_WEAK) + sum(map(len, notices))
        conversations = self._conversations(room, longest, sources, zone)
        matches = self._matches(room - len(conversations), longest, sources, zone)
        sections = [_CONVERSATIONS, conversations] if conversations else []
        if not findings.excerpts:  # That verdict is sometimes wrong, so the model may judge.
            sections += [_WEAK, matches]
        elif matches:
            sections += [_MATCHES, matches]
        return "\n".join([*sections, *notices])

    def _conversations(self, room: int, longest: int, sources: Sources, zone: tzinfo) -> str:
        """These are chosen to fill half the room. Fuller texts may take that to three quarters."""
        half = room // 2
        size = Size(max(1, half // _CONVERSATION_CHARS), half, half, longest)
        written = []
        for excerpt in self.findings.quote(self.hits, size):
            messages, skipped = self._fuller(excerpt.messages, longest), excerpt.skipped
            if _length(messages, zone, skipped=skipped) > room - half // 2:
                messages = excerpt.messages
            if (length := _length(messages, zone, skipped=skipped)) <= room:
                written.append(transcript(messages, sources, zone, skipped=skipped))
                room -= length
        return "\n".join(written)

    def _matches(self, room: int, longest: int, sources: Sources, zone: tzinfo) -> str:
        """As many as fit of the hits that have not been shown."""
        unseen = (hit.message for hit in self.hits if not sources.handle_of(hit.message.id))
        rest = self._fuller(unseen, longest)
        counts = range(1, len(rest) + 1)
        count = bisect_right(counts, room, key=lambda n: _length(rest[:n], zone, times=False))
        return transcript(rest[:count], sources, zone, times=False)

    def _fuller(self, messages: Iterable[Result], longest: int) -> tuple[Result, ...]:
        fitting = {key: each for key, each in self.fuller.items() if len(each.text) <= longest}
        return tuple(fitting.get(each.id, each) for each in messages)


async def evidence_from(gate: Gate, scope: Scope, findings: Findings) -> Evidence:
    hits = _in_best_channels(findings.hits)
    best = [hit.message for hit in hits[:_FIRST_HITS]]
    best += (message for excerpt in findings.excerpts for message in excerpt.messages)
    cut = {each.id: each for each in best if "…" in (each.text[:1], each.text[-1:])}
    longer = await gate.reader.messages(scope, cut, _FULLER_CHARS) if cut else []
    fuller = {
        each.id: each
        for each in longer
        # The start of a very long text is no better than the passage of it that matched.
        if not (each.text.endswith("…") and cut[each.id].text.startswith("…"))
    }
    return Evidence(findings, hits, fuller)


def _in_best_channels(hits: Sequence[Hit]) -> list[Hit]:
    """Leave out the channels that have only poor matches.

    An answer cannot be shared if its model read anything private, even in passing.
    """

    def channel(hit: Hit) -> int:
        return hit.message.parent_id or hit.message.channel_id

    best = [hit for hit in hits[:_BEST_HITS] if not hit.weak] or hits[:_FIRST_HITS]
    channels = set(map(channel, best))
    return [hit for hit in hits if channel(hit) in channels]


def _length(
    messages: Sequence[Result],
    zone: tzinfo,
    *,
    times: bool = True,
    skipped: Mapping[int, int] | None = None,
) -> int:
    """The most that the messages will take. Their real handles may be a digit or two longer."""
    written = transcript(messages, Sources(), zone, times=times, skipped=skipped)
    return len(written) + 2 * len(messages)

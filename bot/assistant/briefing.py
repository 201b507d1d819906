"""What a model knows before its first turn: who asks, what came before, and the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.assistant.citations import with_handles
from bot.assistant.evidence import Evidence
from bot.assistant.language import write_in
from bot.assistant.lines import Line
from bot.assistant.models.chat import TooLongError
from bot.assistant.question import Exchange, Question
from bot.assistant.time_marks import as_readable
from searchlib import Result
from searchlib.text.passages import cut
from tools.sources import Sources
from tools.transcript import fitting, indented, one_line, transcript

_PARTS = 6  # references, earlier questions, their answers and their sources each get one of these


@dataclass(frozen=True, slots=True)
class Briefing:
    """Everything here has been read already, so it can be written again for a smaller model."""

    question: Question
    asked: str  # its text, with channels named
    now: datetime  # in the server's zone
    earlier: Sequence[Exchange]
    cited: Sequence[Result]  # by the earlier answers
    references: Sequence[Result]  # what the question replies to or links
    hint: str  # the filters for the tools that the question implies
    notes: Sequence[Line]  # how the search was narrowed
    evidence: Evidence

    def write(self, room: int, sources: Sources) -> str:
        """Write about `room` characters. The question is always whole, and last.

        Raises TooLongError if nothing that was found fits: the model would deny that it exists.
        """
        zone = self.now.tzinfo
        assert zone is not None
        sources.clear()
        sources.other_texts.add(self.asked)
        facts = self._facts()
        notes = [as_readable(note.text, zone) for note in self.notes]
        question = f"{write_in([self.asked], 'the question')}\nQuestion: {indented(self.asked)}"
        room = max(0, room - sum(map(len, (facts, *notes, question))))

        sections, part = [], room // _PARTS
        if cited := fitting(self.cited, part):
            sections.append(f"Messages cited earlier:\n{transcript(cited, sources, zone)}")
        for exchange in self.earlier:
            share = part // len(self.earlier)
            answer = as_readable(with_handles(exchange.lines, sources), zone)
            sources.other_texts.update((exchange.question, answer))
            sections.append(
                f"Earlier question: {indented(exchange.question[:share])}\n"
                f"Your answer: {indented(answer[:share])}"
            )
        if self.references:
            share = part // len(self.references)
            shortened = [replace(each, text=cut(each.text, share)) for each in self.references]
            label = "Likely answers" if self.question.leads else "The question refers to"
            sections.append(f"{label}:\n{transcript(shortened, sources, zone)}")

        evidence = self.evidence.write(room - sum(map(len, sections)), sources, zone)
        found = self.evidence.hits if self.evidence.findings.excerpts else ()
        if found and not any(sources.handle_of(hit.message.id) for hit in found):
            raise TooLongError
        return "\n\n".join([facts, *sections, "\n".join([*notes, evidence]), question])

    def _facts(self) -> str:
        question, now = self.question, self.now
        facts = [
            f"Now: {now:%A %Y-%m-%d %H:%M}. All times are in the server's zone, {now.tzinfo}.",
            f"Asker: {one_line(question.asker)}"
            + (f" (id {question.asker_id})" if question.asker_id else ""),
        ]
        if question.channel:
            facts.append(f"Asked in: #{one_line(question.channel)}")
        if question.leads:
            facts.append("This is a new forum post. Answer in three short sentences at most.")
        if self.hint:
            facts.append(self.hint)
        return "\n".join(facts)

"""The model's notes on one channel and day, kept for whoever next reads the same messages."""

import hashlib
import json
from collections.abc import Sequence
from datetime import timedelta, tzinfo

from sqlalchemy import delete, select

from bot.assistant.budget import Payer
from bot.assistant.language import write_in
from bot.assistant.lines import Line, dump, load
from bot.assistant.loop import Assistant, Guard
from bot.assistant.models.chat import Failure, NoAnswerError
from bot.assistant.summaries.notes import NOTE_CHARS, read_notes
from bot.assistant.summaries.prompts import NOTHING, STAGE
from bot.storage import schema
from searchlib import Library, Result
from searchlib.store.expressions import are_unchanged, hold_writes
from searchlib.store.queries import Queries, insert_if
from tools.sources import Sources
from tools.transcript import transcript

KEPT = timedelta(days=45)  # long enough for a monthly summary to reuse the daily ones
MAX_NOTES = 20
SHRINK = 5  # notes are asked to be this many times shorter than what they stand for


class Stage:
    """One request about one channel. Nothing in it depends on who is reading.

    Its notes are found by a hash of the whole request. A reader therefore gets only notes on
    messages that they have just read themselves, exactly as they read them.
    """

    def __init__(self, messages: Sequence[Result], assistant: Assistant, zone: tzinfo) -> None:
        self.messages = messages
        self._zone = zone
        self._assistant = assistant
        self._language = write_in([message.text for message in messages], "the messages")
        text = self._request(Sources())
        self.chars = len(STAGE) + len(text)
        request = [assistant.model_name, STAGE, text, [message.id for message in messages]]
        self.fingerprint = hashlib.sha256(json.dumps(request).encode()).digest()

    def _request(self, sources: Sources) -> str:
        text = transcript(self.messages, sources, self._zone)
        return f"{ask_for_notes(len(text), MAX_NOTES)} {self._language}\n\n{text}"

    async def take_notes(self, payer: Payer, guard: Guard) -> list[Line]:
        sources = Sources()
        completion = await self._assistant.run(STAGE, self._request(sources), payer, guard=guard)
        notes = read_notes(completion.text, sources)
        if not notes and completion.text.strip(" \n.\"'*").lower() != NOTHING:
            raise NoAnswerError(Failure.EMPTY, "no cited note")
        return notes


def ask_for_notes(chars: int, most: int) -> str:
    return f"Write at most {max(2, min(most, chars // (NOTE_CHARS * SHRINK)))} lines."


class StageStore:
    """Triggers on `messages` erase a stage in the transaction that edits or erases its input."""

    def __init__(self, library: Library) -> None:
        self._queries = Queries(library.database)
        self._clock = library.clock

    async def prune(self) -> None:
        old = schema.stages.c.made_at < self._clock() - KEPT
        await self._queries.execute(delete(schema.stages).where(old))

    async def find(self, stages: Sequence[Stage]) -> dict[bytes, Sequence[Line]]:
        await self.prune()  # the command line has no background work to do it
        wanted = schema.stages.c.fingerprint.in_([stage.fingerprint for stage in stages])
        rows = await self._queries.rows(select(schema.stages).where(wanted))
        return {row.fingerprint: load(row.notes) for row in rows}

    async def keep(self, stage: Stage, notes: Sequence[Line]) -> None:
        """Store the notes, unless a message changed while the model was reading."""
        revisions = {message.id: message.revision for message in stage.messages}
        add = insert_if(
            are_unchanged(revisions),
            schema.stages,
            fingerprint=stage.fingerprint,
            channel_id=stage.messages[0].channel_id,
            first_id=min(revisions),
            last_id=max(revisions),
            notes=dump(notes),
            made_at=self._clock(),
        )
        async with self._queries.transaction() as queries:
            await queries.execute(hold_writes())  # so none falls between the check and the commit
            await queries.execute(add.on_conflict_do_nothing())

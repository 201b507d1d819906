"""The model's notes on one channel and day, kept for whoever next reads the same messages."""

import hashlib
import json
from collections.abc import Sequence
from datetime import timedelta, tzinfo

from bot.assistant.budget import Payer
from bot.assistant.lines import Line, dump, load
from bot.assistant.loop import Assistant
from bot.assistant.models.chat import Failure, NoAnswerError
from bot.assistant.requests import Guard
from bot.assistant.summaries.notes import NOTE_CHARS, read_notes
from bot.assistant.summaries.prompts import NOTHING, STAGE
from searchlib import Library, Result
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
        text = self._request(Sources())
        self.chars = len(STAGE) + len(text)
        request = [assistant.model_name, STAGE, text, [message.id for message in messages]]
        self.fingerprint = hashlib.sha256(json.dumps(request).encode()).digest()

    def _request(self, sources: Sources) -> str:
        text = transcript(self.messages, sources, self._zone)
        return f"{ask_for_notes(len(text), MAX_NOTES)}\n\n{text}"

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
        self._database = library.database
        self._clock = library.clock

    async def prune(self) -> None:
        await self._database.execute(
            "DELETE FROM stages WHERE made_at < %s", [self._clock() - KEPT]
        )

    async def find(self, stages: Sequence[Stage]) -> dict[bytes, Sequence[Line]]:
        await self.prune()  # the command line has no background work to do it
        rows = await self._database.rows(
            "SELECT fingerprint, notes FROM stages WHERE fingerprint = ANY(%s::bytea[])",
            [[stage.fingerprint for stage in stages]],
        )
        return {fingerprint: load(notes) for fingerprint, notes in rows}

    async def keep(self, stage: Stage, notes: Sequence[Line]) -> None:
        """Store the notes, unless a message changed while the model was reading."""
        ids = [message.id for message in stage.messages]
        async with self._database.transaction() as connection:
            # Every write locks this row, so none can fall between the check and the commit.
            await connection.execute("SELECT FROM store FOR SHARE")
            await connection.execute(
                """
                INSERT INTO stages
                SELECT %(fingerprint)s, %(channel)s, min(id), max(id), %(notes)s, %(now)s
                FROM messages
                JOIN unnest(%(ids)s::bigint[], %(revisions)s::bigint[]) AS seen (id, revision)
                    USING (id, revision)
                HAVING count(*) = %(count)s
                ON CONFLICT DO NOTHING
                """,
                {
                    "fingerprint": stage.fingerprint,
                    "channel": stage.messages[0].channel_id,
                    "notes": dump(notes),
                    "now": self._clock(),
                    "ids": ids,
                    "revisions": [message.revision for message in stage.messages],
                    "count": len(ids),
                },
            )

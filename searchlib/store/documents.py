"""Folders of documents, whose sections are stored as messages of one channel.

A section is a row of `messages` with a negative id, no author and no date. So it is scoped,
indexed, embedded, cited and erased like a message. Its id is a hash of its file and its text: a
changed section is a new one, and an unchanged one keeps its vectors wherever in the file it moves.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from searchlib.errors import InvalidRequestError
from searchlib.records import LONG_AGO, MAX_ID, DocumentFolder, Section
from searchlib.store import limits, vectors
from searchlib.store.database import column, fetch, id_array
from searchlib.store.erasure import erase
from searchlib.store.feed import Feed, Write
from searchlib.text.references import has_link, storable

Sections = Sequence[tuple[Section, str]]  # each with the text under its heading

_IN_FOLDER = "id = ANY(ARRAY(SELECT id FROM sections WHERE folder = %s))"


@dataclass(frozen=True, slots=True)
class StoredFolder:
    folder: DocumentFolder
    channel: str
    added_at: datetime
    files: int
    sections: int


class Documents:
    """For the operator: these calls take no scope."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._database = feed.database

    async def folders(self) -> list[StoredFolder]:
        rows = await self._database.rows(
            """
            SELECT path, channel_id, base_url, c.name, added_at, count(DISTINCT file), count(s.id)
            FROM document_folders JOIN channels c ON c.id = channel_id
            LEFT JOIN sections s ON folder = path GROUP BY path, c.id ORDER BY path
            """
        )
        return [StoredFolder(DocumentFolder(*row[:3]), *row[3:]) for row in rows]

    async def files(self, path: str) -> set[str]:
        sql = "SELECT DISTINCT file FROM sections WHERE folder = %s"
        return {file for (file,) in await self._database.rows(sql, [path])}

    async def sections(self, path: str, files: Collection[str]) -> dict[str, Sections]:
        """What is stored of these files, as `put_files` takes it."""
        rows = await self._database.rows(
            "SELECT file, heading, anchor, url, text FROM sections JOIN messages USING (id) "
            "WHERE folder = %s AND file = ANY(%s)",
            [path, list(files)],
        )
        found: dict[str, list[tuple[Section, str]]] = {}
        for *place, text in rows:
            section = Section(*place)
            found.setdefault(section.file, []).append((section, section.body_of(text)))
        return dict(found)

    async def put_folder(self, folder: DocumentFolder) -> None:
        """Begin or update a folder. If it was in another channel, all its sections are erased."""
        async with self._feed.write() as write:
            sql = "SELECT FROM channels WHERE id = %s AND NOT excluded"
            if not await fetch(write.connection, sql, [folder.channel_id]):
                raise InvalidRequestError(f"Channel {folder.channel_id} is unknown or excluded.")
            if not await _is_stored(write, folder):
                await _remove(write, folder.path)
            await write.connection.execute(
                """
                INSERT INTO document_folders (path, channel_id, base_url, added_at)
                VALUES (%s, %s, %s, %s) ON CONFLICT (path)
                DO UPDATE SET base_url = excluded.base_url, added_at = excluded.added_at
                """,
                [folder.path, folder.channel_id, folder.base_url, self._feed.clock()],
            )

    async def put_files(self, folder: DocumentFolder, files: Mapping[str, Sections]) -> set[str]:
        """Make these the files' only sections, and return the files whose text that changed."""
        offered: dict[int, tuple[Section, str]] = {}
        for sections in files.values():
            offered |= _by_id(folder, sections)
        async with self._feed.write() as write:
            if not await _is_stored(write, folder):
                raise InvalidRequestError(f"{folder.path} was removed or moved meanwhile.")
            rows = await fetch(
                write.connection,
                "SELECT id, file, heading, anchor, url FROM sections "
                "WHERE folder = %s AND file = ANY(%s)",
                [folder.path, list(files)],
            )
            stored = {key: Section(*place) for key, *place in rows}
            gone, new = stored.keys() - offered.keys(), offered.keys() - stored.keys()
            if gone:
                await erase(write, "id = ANY(%s)", [id_array(gone)])
            await _insert(write, folder.channel_id, {key: offered[key][1] for key in new})
            placed = {key: each for key, (each, _) in offered.items() if each != stored.get(key)}
            await write.connection.execute(
                "DELETE FROM sections WHERE id = ANY(%s)", [id_array([*gone, *placed])]
            )
            statement = "COPY sections (id, folder, file, heading, anchor, url) FROM STDIN"
            async with write.connection.cursor().copy(statement) as copy:
                for key, each in placed.items():
                    place = each.file, each.heading, each.anchor, each.url
                    await copy.write_row((key, folder.path, *place))
        return {stored[key].file for key in gone} | {offered[key][0].file for key in new}

    async def remove(self, path: str) -> None:
        async with self._feed.write() as write:
            await _remove(write, path)


def _by_id(folder: DocumentFolder, sections: Sections) -> dict[int, tuple[Section, str]]:
    """Each section with its whole text. A file may say the same thing twice."""
    found = {}
    seen: Counter[str] = Counter()
    for section, body in sections:
        text = storable(section.text_of(body))
        seen[text] += 1
        named = repr((folder.path, folder.channel_id, section.file, text, seen[text]))
        digest = hashlib.blake2b(named.encode(), digest_size=8).digest()
        number = 1 + int.from_bytes(digest) % (MAX_ID - 1)
        limits.check(number, text=text)
        found[-number] = section, text
    return found


async def _is_stored(write: Write, folder: DocumentFolder) -> bool:
    sql = "SELECT channel_id FROM document_folders WHERE path = %s"
    return await column(write.connection, sql, [folder.path]) == [folder.channel_id]


async def _insert(write: Write, channel_id: int, texts: Mapping[int, str]) -> None:
    statement = """
        COPY messages (
            id, channel_id, text, has_link, revision, sent_at, seen_at,
            author_id, bot, pinned, has_file, confirmed
        ) FROM STDIN
    """
    alike = (write.position, LONG_AGO, LONG_AGO, 0, False, False, False, True)
    async with write.connection.cursor().copy(statement) as copy:
        for key, text in texts.items():
            await copy.write_row((key, channel_id, text, has_link(text), *alike))
    write.messages.update(texts)
    await vectors.invalidate(write, [(channel_id, key) for key in texts])


async def _remove(write: Write, path: str) -> None:
    await erase(write, _IN_FOLDER, [path])
    await write.connection.execute("DELETE FROM document_folders WHERE path = %s", [path])

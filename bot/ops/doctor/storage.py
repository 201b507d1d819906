"""Check the files, the database and the index."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from bot.ops.doctor.finding import Finding, Findings, Verdict
from searchlib import Library

MB = 1_000_000
LEAST_FREE = 200 * MB
AMPLE_FREE = 2000 * MB  # Postgres's log alone may grow to 1 GB during an import.


def check_privacy(*paths: Path) -> Iterator[Finding]:
    for path in paths:
        if os.name == "posix" and path.exists() and path.stat().st_mode & 0o077:
            text = f"Other accounts on this machine can open {path}. Run: chmod go= '{path}'"
            yield Finding(Verdict.NOTE, "Permissions", text)


def check_disk(folder: Path) -> Finding:
    free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
    text = f"{free // MB:,} MB free for {folder}."
    if free >= AMPLE_FREE:
        return Finding(Verdict.OK, "Disk", text)
    verdict = Verdict.NOTE if free >= LEAST_FREE else Verdict.FAIL
    return Finding(verdict, "Disk", f"Only {text} Make room for {AMPLE_FREE // MB:,} MB or more.")


async def check_store(library: Library) -> Findings:
    [(version, extensions, any_script)] = await library.database.rows(
        """
        SELECT split_part(current_setting('server_version'), ' ', 1),
            ARRAY(SELECT extname || ' ' || extversion FROM pg_extension
                  WHERE extname IN ('vector', 'pg_trgm') ORDER BY 1),
            cardinality(show_trgm(U&'\\0434\\0430')) > 0
        """
    )
    yield Finding(Verdict.OK, "Database", f"Postgres {version} with {' and '.join(extensions)}.")
    if not any_script:
        text = (
            "Its locale leaves all but Latin letters out of fragment searches. Back it up, and "
            "restore into a database created with ENCODING UTF8 LC_CTYPE 'C.UTF-8'."
        )
        yield Finding(Verdict.NOTE, "Database", text)


async def check_index(library: Library) -> Findings:
    library.follower.suspect_damage()  # So that the files are read through, and rebuilt if bad.
    await library.sync()
    status = await library.status()
    yield Finding(Verdict.OK, "Index", f"Up to date, with {status.messages:,} messages.")
    if status.waiting:
        text = (
            f"{status.waiting:,} messages cannot be found by meaning yet. "
            "The running bot embeds them, and so does `backscroll embed`."
        )
        yield Finding(Verdict.NOTE, "Index", text)

"""Make the store hold what a folder holds now."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from bot.documents.folder import ENDINGS, Survey, read_sections
from bot.documents.links import url_of
from bot.documents.parts import UnreadableError
from bot.errors import UserError
from searchlib import DocumentFolder, Documents
from searchlib.records import Progress
from searchlib.store.documents import Sections

MAX_SECTIONS = 200_000  # of one folder, all of which is read before anything is changed

_BATCH = 500  # sections; the bot's own writes wait for one batch at most


@dataclass(frozen=True, slots=True)
class Reading:
    files: dict[str, Sections]
    problems: dict[str, str]  # by the file or folder that has one


@dataclass(frozen=True, slots=True)
class Changes:
    """Each is a set of files."""

    new: set[str]
    changed: set[str]
    removed: set[str]
    kept: set[str]  # as they were, since they cannot be read now


def read_folder(root: Path, found: Survey, progress: Progress) -> Reading:
    reading = Reading({}, dict(found.closed))
    total = 0
    for name, path in found.files.items():
        try:
            reading.files[name] = read_sections(root, name, path)
        except UnreadableError as error:
            reading.problems[name] = str(error)
        except Exception as error:  # a parser's own failure must not stop the other files either
            reading.problems[name] = f"cannot be understood ({type(error).__name__})"
        total += len(reading.files.get(name, ()))
        if total > MAX_SECTIONS:
            raise UserError(
                f"{root} has more than {MAX_SECTIONS:,} sections. Add its folders one by one."
            )
        progress(1)
    return reading


def nothing_readable(root: Path) -> UserError:
    return UserError(
        f"{root} holds no document that can be read ({', '.join(ENDINGS)}), so nothing was "
        "changed. To take away what was added before, use `backscroll docs remove`."
    )


async def store(
    documents: Documents, folder: DocumentFolder, reading: Reading, progress: Progress
) -> Changes:
    """Each file changes in one step, so an interrupted run can simply be repeated."""
    added = [each.folder for each in await documents.folders()]
    moved = any(each.path == folder.path and each.channel_id != folder.channel_id for each in added)
    stored = await documents.files(folder.path)
    absent = stored - reading.files.keys()
    # A file's earlier text may be just what was taken out before the folder got other readers.
    kept = set() if moved else {name for name in absent if _within(name, reading.problems)}
    files: dict[str, Sections] = dict.fromkeys(absent - kept, ())
    # The kept files are put again, because the folder may have a new base URL.
    files |= await documents.sections(folder.path, kept)
    files |= reading.files

    await documents.put_folder(folder)
    for outer in added:
        await _give_up(documents, outer, PurePosixPath(folder.path))
    touched: set[str] = set()
    for batch in _batches(files, folder.base_url):
        touched |= await documents.put_files(folder, batch)
        progress(len(batch.keys() - absent))
    return Changes(touched - stored, (touched & stored) - absent, absent - kept, kept)


async def _give_up(documents: Documents, outer: DocumentFolder, inner: PurePosixPath) -> None:
    """A file belongs to the nearest added folder, so one around that must not show it too."""
    if PurePosixPath(outer.path) in inner.parents:
        place = [inner.relative_to(outer.path).as_posix()]
        names = [name for name in await documents.files(outer.path) if _within(name, place)]
        await documents.put_files(outer, dict.fromkeys(names, ()))


def _within(name: str, places: Container[str]) -> bool:
    return name in places or any(each.as_posix() in places for each in Path(name).parents)


def _batches(files: Mapping[str, Sections], base_url: str) -> Iterator[dict[str, Sections]]:
    batch: dict[str, Sections] = {}
    size = 0
    for name, sections in files.items():
        batch[name] = [(replace(each, url=url_of(each, base_url)), body) for each, body in sections]
        size += max(len(sections), 1)
        if size >= _BATCH:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch

"""An index folder: its lock, its generations and the current view. Every call here blocks."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import structlog
from filelock import FileLock, Timeout

from searchlib.errors import IndexUnavailableError, SearchError
from searchlib.index import checkpoint as checkpoints
from searchlib.index.analysis import Analyser
from searchlib.index.builder import Builder
from searchlib.index.checkpoint import DERIVATION, Checkpoint
from searchlib.index.view import View, open_view
from searchlib.index.words import WordIndex
from searchlib.store.feed import Head

log = structlog.get_logger()

_ROOM_PER_COLUMN_BYTE = 2  # the word index is smaller than the columns


@contextmanager
def index_errors(doing: str) -> Iterator[None]:
    """Turn whatever full disks and damaged files cause into one error."""
    try:
        yield
    except BaseException as error:
        # A panic in tantivy arrives as a BaseException whose class cannot be imported.
        failure = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not failure or isinstance(error, SearchError):
            raise
        reason = error.strerror if isinstance(error, OSError) else type(error).__name__
        raise IndexUnavailableError(f"The index could not be {doing}: {reason}.") from error


class Folder:
    def __init__(self, root: Path, pause: Callable[[], None]) -> None:
        self.root = root
        self._pause = pause
        self._analyse = Analyser()  # outlives a builder, since an import makes one after another
        self.view: View | None = None
        self._lock = FileLock(root / "lock", thread_local=False, mode=0o600)
        self._builder: Builder | None = None
        self._rebuild_request = root / "rebuild"
        self._pulse = root / "pulse"

    @property
    def owned(self) -> bool:
        return self._lock.is_locked

    def try_to_own(self) -> bool:
        if self.owned and not Path(self._lock.lock_file).exists():  # the folder was deleted
            self.release()
        if not self.owned:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(Timeout):
                self._lock.acquire(blocking=False)
        return self.owned

    def release(self) -> None:
        self.close_builder()
        if self.owned:
            self._lock.release()

    def load(self, head: Head) -> View | None:
        """Move to the checkpoint on disk. None if there is none that can follow this database."""
        checkpoint = checkpoints.read(self.root)
        if self.view and self.view.checkpoint.identity != head.identity:
            self.view = None
        if not checkpoint or checkpoint.derivation != DERIVATION:
            return None
        if checkpoint.identity != head.identity:
            return None
        if self.view and self.view.checkpoint == checkpoint:
            return self.view
        try:
            with index_errors("opened"):
                view = open_view(self.root, checkpoint, self.view)
                if not self.view and self.owned:
                    view.word_index.verify()
        except IndexUnavailableError as error:
            if checkpoints.read(self.root) == checkpoint:  # else its owner just moved on
                log.warning("[index] damaged; rebuilding", reason=str(error))
                self.request_rebuild()
            return None
        self.view = view
        return view

    def check(self) -> None:
        """Ask for a rebuild if the files have been damaged since they were opened."""
        if not self.view or not self.owned:
            return
        self.close_builder()  # a merge would take files away meanwhile
        try:
            with index_errors("read"):
                self.view.columns.verify()
                self.view.word_index.verify()
        except IndexUnavailableError as error:
            log.warning("[index] damaged; rebuilding", reason=str(error))
            self.view = None
            self.request_rebuild()

    def builder(self, view: View) -> Builder:
        self._builder = self._builder or self._new_builder(view.checkpoint, view.word_index)
        return self._builder

    def rest(self) -> None:
        self._analyse.forget()

    def close_builder(self) -> None:
        builder, self._builder = self._builder, None
        if builder:
            with suppress(IndexUnavailableError), index_errors("closed"):
                builder.close()

    def new_generation(self, head: Head) -> Builder:
        self.drop_unfinished()
        checkpoint = Checkpoint(f"generation-{uuid.uuid4().hex[:12]}", head.identity, head.model)
        folder = self.root / checkpoint.generation
        folder.mkdir()
        return self._new_builder(checkpoint, WordIndex(folder, create=True))

    def _new_builder(self, checkpoint: Checkpoint, index: WordIndex) -> Builder:
        return Builder(self.root, checkpoint, index, self._analyse, self._pause)

    def has_room_to_rebuild(self) -> bool:
        """A rebuild writes a second copy, often on the disk that Postgres needs."""
        checkpoint = checkpoints.read(self.root)
        columns = sum(size for size, _ in checkpoint.files.values()) if checkpoint else 0
        return not columns or shutil.disk_usage(self.root).free > _ROOM_PER_COLUMN_BYTE * columns

    def drop_unfinished(self) -> None:
        self._remove_all_but(checkpoints.read(self.root))

    def publish(self, checkpoint: Checkpoint) -> View:
        earlier = self.view.checkpoint if self.view else None
        view = open_view(self.root, checkpoint, self.view)
        checkpoints.publish(self.root, checkpoint)
        self.view = view
        if not earlier or earlier.generation != checkpoint.generation:
            self.close_builder()
            self._remove_all_but(checkpoint)
            self._rebuild_request.unlink(missing_ok=True)
        elif earlier.codes and earlier.codes != checkpoint.codes:
            (self.root / checkpoint.generation / earlier.codes).unlink(missing_ok=True)
        self.beat()
        return view

    def _remove_all_but(self, checkpoint: Checkpoint | None) -> None:
        for folder in self.root.glob("generation-*"):
            if not checkpoint or folder.name != checkpoint.generation:
                shutil.rmtree(folder, ignore_errors=True)

    def request_rebuild(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._rebuild_request.touch()

    def rebuild_requested(self) -> bool:
        return self._rebuild_request.exists()

    def beat(self) -> None:
        """Show those who wait for the owner that it is at work."""
        self._pulse.touch()

    def last_beat(self) -> float:
        return self._pulse.stat().st_mtime if self._pulse.exists() else 0.0

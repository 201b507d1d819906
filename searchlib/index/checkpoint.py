"""The one file that says which part of an index folder is whole."""

import json
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path

# Raise this whenever the index's files, or the words that a text yields, change.
DERIVATION = 9
_NAME = "checkpoint.json"


class DamagedIndexError(Exception):
    """The files are not what the checkpoint says. Never leaves the library: the index rebuilds."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    generation: str  # the folder that holds the files; each rebuild makes another
    identity: str  # the database's
    model: str | None
    position: int = 0
    derivation: int = DERIVATION
    width: int = 0
    files: dict[str, list[int]] = field(default_factory=dict)  # name: [bytes, CRC-32]
    codes: str | None = None  # the file of compact codes
    trained_on: int = 0  # how many vectors there were when their codebook was made
    dead_since: float | None = None  # when erased words first lingered in this generation


def read(folder: Path) -> Checkpoint | None:
    try:
        fields = json.loads((folder / _NAME).read_bytes())
        checksum = fields.pop("checksum")
        return Checkpoint(**fields) if checksum == _checksum(fields) else None
    except (FileNotFoundError, ValueError, TypeError, KeyError, AttributeError):
        return None


def publish(folder: Path, checkpoint: Checkpoint) -> None:
    draft = folder / f"{_NAME}.new"
    fields = asdict(checkpoint)
    draft.write_text(json.dumps({**fields, "checksum": _checksum(fields)}))
    draft.replace(folder / _NAME)


def _checksum(fields: dict[str, object]) -> int:
    """One wrong digit in the position would skip changes, and nothing else would show it."""
    return zlib.crc32(json.dumps(fields).encode())

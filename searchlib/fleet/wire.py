"""What goes over the broker, as JSON. None of it holds a message's text."""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from searchlib.index.checkpoint import DERIVATION
from searchlib.request import Filters
from searchlib.search.candidates import Options
from searchlib.search.outcome import BUILDING
from searchlib.search.plan import Plan
from searchlib.store.models import name_of

# Raise the second number when a request or a reply changes. `Presence` must never change.
VERSION = f"{DERIVATION}.1"
PEER_SECONDS = 1.0


class Problem(StrEnum):
    """Why a peer's range was not scanned by that peer."""

    BUILDING = BUILDING
    OTHER_VERSION = "another version"
    OTHER_MODEL = "another model"
    BEHIND = "behind"
    AHEAD = "ahead"
    SILENT = "silent"
    FAILED = "scan failed"
    TOO_LARGE = "request too large"


def _packed(dtype: str) -> tuple[PlainValidator, PlainSerializer]:
    return (
        PlainValidator(lambda text: np.frombuffer(b64decode(str(text)), dtype)),
        PlainSerializer(lambda values: b64encode(np.asarray(values, dtype).tobytes()).decode()),
    )


Integers = Annotated[NDArray[Any], *_packed("<i8")]
Doubles = Annotated[NDArray[Any], *_packed("<f8")]
Floats = Annotated[NDArray[Any], *_packed("<f4")]


@dataclass(frozen=True, slots=True)
class Presence:
    """A node's answer to a roll call, or its goodbye."""

    id: str
    version: str
    model: str | None  # None for a node that only scans, which serves whatever is stored
    ready: bool
    leaving: bool = False

    def problem(self, version: str, model: str | None) -> Problem | None:
        """What keeps this node from serving an asker of that version and model."""
        if self.version != version:
            return Problem.OTHER_VERSION
        if self.model and model and name_of(self.model) != name_of(model):
            return Problem.OTHER_MODEL
        return None if self.ready else Problem.BUILDING


@dataclass(frozen=True, slots=True)
class Task:
    """One leg's scan: of the words for `plans`, or else of the vectors for `queries`."""

    options: Options
    plans: tuple[Plan, ...] = ()
    queries: tuple[Floats, ...] = ()

    @property
    def leg(self) -> str:
        return "text" if self.plans else "semantic"


@dataclass(frozen=True, slots=True)
class Request:
    version: str
    model: str | None  # with vectors, their tag
    identity: str  # the database's
    position: int  # the last write that the asker has applied
    assignment: dict[str, tuple[int, int]]
    channel_ids: Integers
    unconfirmed: bool
    filters: Filters
    task: Task


@dataclass(frozen=True, slots=True)
class Lists:
    """Best matches, list after list: each plan's strict and top-up tiers, or each query's one."""

    lengths: tuple[int, ...]
    ids: Integers
    scores: Doubles
    starts: Integers  # for the semantic leg, where each nearest chunk begins


PRESENCE = TypeAdapter(Presence)
REQUEST = TypeAdapter(Request)
REPLY: TypeAdapter[Lists | Problem] = TypeAdapter(Lists | Problem)

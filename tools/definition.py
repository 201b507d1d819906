"""What a tool is: arguments that declare and validate themselves, and a way to run them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cache
from typing import Any, ClassVar, Protocol

from pydantic import BaseModel, ConfigDict, model_validator

from searchlib import Query, Reader, Scope, SearchResponse
from tools.profiles import Profile
from tools.sources import Sources

_SCHEMA_KEYS = ("type", "description", "items", "enum")  # what every provider understands


class ToolError(Exception):
    """A call that cannot run. The message tells the model how to do better."""


@dataclass(frozen=True, slots=True)
class Declaration:
    name: str
    description: str
    parameters: Mapping[str, Any]  # JSON Schema


@dataclass(frozen=True, slots=True)
class Output:
    text: str
    error: bool = False


class Searchable(Protocol):
    """A library, or something that checks what is read from one."""

    reader: Reader

    async def search(self, scope: Scope, query: Query) -> SearchResponse: ...


@dataclass(frozen=True, slots=True)
class Binding:
    """What code decides for a request, and no argument can change."""

    library: Searchable
    scope: Scope
    profile: Profile
    sources: Sources
    zone: tzinfo
    period: tuple[datetime, datetime] | None


class Tool(BaseModel, ABC):
    """One call of a tool. The docstring and the fields are what the model is told."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    tool_name: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, arguments: object) -> object:
        """Models often fill an optional argument with null or "" instead of leaving it out."""
        if not isinstance(arguments, dict):
            return arguments
        return {name: value for name, value in arguments.items() if value not in (None, "")}

    @classmethod
    def declaration(cls, profile: Profile) -> Declaration:
        schema = _json_schema(cls)
        properties = {}
        for name, full in schema["properties"].items():
            typed = {**full.get("anyOf", [{}])[0], **full}
            properties[name] = {key: typed[key] for key in _SCHEMA_KEYS if key in typed}
            if "description" in full:
                properties[name]["description"] = full["description"].format(profile=profile)
        return Declaration(
            cls.tool_name,
            " ".join(schema["description"].split()),
            {"type": "object", "properties": properties, "required": schema.get("required", [])},
        )

    @property
    @abstractmethod
    def activity(self) -> str:
        """What to tell the person who is waiting."""

    @abstractmethod
    async def run(self, binding: Binding, room: int) -> str:
        """Return about `room` characters at most."""


@cache
def _json_schema(tool: type[Tool]) -> dict[str, Any]:
    """Pydantic takes milliseconds to make one, and each question has a toolbox of its own."""
    return tool.model_json_schema()

"""The tools of one request. Whatever a model sends, it gets back text that it can read."""

import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime, tzinfo

from pydantic import ValidationError

from searchlib import InvalidRequestError, Scope, SearchError
from tools.definition import Binding, Output, Searchable, Tool, ToolError
from tools.get_message_context import GetMessageContext
from tools.list_messages import ListMessages
from tools.lookup import Lookup
from tools.profiles import Profile
from tools.search_messages import SearchMessages
from tools.sources import Sources

Scopes = Callable[[], Awaitable[Scope]]  # what the reader may read at the moment of the call

_UNREADABLE = "The history could not be read. That does not mean no match."
_PROBLEMS = 3
_NAME_CHARS = 40


class Toolbox:
    def __init__(
        self,
        library: Searchable,
        scope: Scope,
        profile: Profile,
        sources: Sources,
        zone: tzinfo,
        period: tuple[datetime, datetime] | None = None,
        scopes: Scopes | None = None,
        caveat: Callable[[], str | None] = lambda: None,
    ) -> None:
        """`caveat` gives a sentence to add to every result, once anything was left out of one."""
        self._caveat = caveat
        self._scopes = scopes
        self.sources = sources
        self._binding = Binding(library, scope, profile, sources, zone, period)
        tools: list[type[Tool]] = [SearchMessages, GetMessageContext, ListMessages]
        if profile.lookup:
            tools.append(Lookup)
        self._tools = {tool.tool_name: tool for tool in tools}
        self.declarations = tuple(tool.declaration(profile) for tool in tools)

    async def recheck(self) -> None:
        """Give up the channels that the reader has lost since the request began."""
        if self._scopes:
            scope, now = self._binding.scope, await self._scopes()
            narrowed = replace(scope, channel_ids=scope.channel_ids & now.channel_ids)
            self._binding = replace(self._binding, scope=narrowed)

    def activity(self, name: str, arguments: object) -> str | None:
        """Say what a call will do, if it is well formed. It may quote the model."""
        try:
            return self._parse(name, arguments).activity
        except ToolError:
            return None

    async def call(self, name: str, arguments: object, room: int = sys.maxsize) -> Output:
        try:
            output = Output(await self._parse(name, arguments).run(self._binding, room))
        except (ToolError, InvalidRequestError) as error:
            output = Output(str(error), error=True)
        except SearchError:
            output = Output(_UNREADABLE, error=True)
        caveat = self._caveat()
        if caveat and caveat not in output.text:
            return replace(output, text=f"{output.text}\n{caveat}")
        return output

    def _parse(self, name: str, arguments: object) -> Tool:
        if name not in self._tools:
            raise ToolError(f"No such tool. There are: {', '.join(self._tools)}.")
        if not isinstance(arguments, dict):
            raise ToolError("The arguments must be one JSON object.")
        try:
            return self._tools[name].model_validate(arguments)
        except ValidationError as error:
            problems = [
                f"{'.'.join(map(str, problem['loc']))[:_NAME_CHARS]}: {problem['msg']}"
                for problem in error.errors()[:_PROBLEMS]
            ]
            raise ToolError("; ".join(problems)) from None

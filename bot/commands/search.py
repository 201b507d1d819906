"""`/search`: private, paged, and never beyond what the member can read."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import discord
from discord import app_commands
from discord.app_commands import Choice, Range
from discord.ext import commands

from bot.access.control import AccessControl
from bot.access.gate import Gate, NewGate
from bot.commands.errors import report_error
from bot.commands.options import CHOICE_CHARS, MAX_CHOICES
from bot.commands.search_render import HIT_CHARS, HITS_A_PAGE, pages
from bot.commands.time_choices import TimeChoices
from bot.errors import UserError
from bot.options.filters import TypedFilters, lift_operators, resolve_filters
from bot.posting.markup import shorten
from bot.posting.replies import NOBODY, Reply
from bot.storage.zones import Zones
from searchlib import (
    Coverage,
    Filters,
    FoundBy,
    Hit,
    Library,
    MemberMatch,
    Mode,
    Query,
    Scope,
    SearchError,
    SearchResponse,
)
from tools.names import other_names
from tools.transcript import loading_note

MAX_HITS = 50
SUGGESTION_SECONDS = 1  # for confirming threads' titles; Discord waits three for the suggestions
BUTTON_SECONDS = 14 * 60  # within the 15 minutes in which a private reply can be edited
_NO_SUGGESTIONS = (UserError, SearchError)  # A list cannot show an error; the search itself will.

# Gives the pages up to the numbered one, counted from 0, and how many there are in all.
Search = Callable[[discord.Interaction, int], Awaitable[tuple[list[str], int]]]


@dataclass(eq=False)
class SearchCommands(commands.Cog):
    _library: Library
    _access: AccessControl
    _zones: Zones
    _new_gate: NewGate
    _times: TimeChoices

    @app_commands.command(description="Find messages by their words or meaning. Only you see it")
    @app_commands.describe(
        query='Words, "a phrase", or, -word, and filters such as from:name in:channel after:7d',
        channel="Only this channel and its threads",
        author="Only this member's messages",
        after="From the start of this: 24h, yesterday, monday, 2026-12-01",
        before="Up to the start of this: 7d, yesterday, 2026-12-01",
        mode="Match words, meaning or both",
        order="Which messages come first",
        tag="Only forum posts with this tag",
        has="Only messages with a link or a file",
        pinned="Only pinned messages",
        bots="Include bots' messages",
    )
    @app_commands.choices(mode=[Choice(name=mode.label, value=mode.value) for mode in Mode])
    @app_commands.guild_only()
    async def search(
        self,
        interaction: discord.Interaction,
        query: Range[str, 1, 1000],
        channel: str | None = None,
        author: str | None = None,
        after: str | None = None,
        before: str | None = None,
        mode: str | None = None,
        order: Literal["Best match", "Prefer recent", "Newest first"] = "Best match",
        tag: Range[str, 1, 100] | None = None,
        has: Literal["link", "file"] | None = None,
        pinned: bool = False,
        bots: bool = False,
    ) -> None:
        reply = await Reply.begin(interaction, "Searching…")
        options = TypedFilters(
            channels=(channel,) if channel else (),
            authors=(author,) if author else (),
            after=after,
            before=before,
            tag=tag,
            pinned=pinned,
            has_link=has == "link",
            has_file=has == "file",
            bots=bots,
        )
        words, typed = lift_operators(query, options, interaction.user.id)
        filters = await self._filters(interaction, typed, lifted=typed != options)
        if not words and filters == Filters():
            raise UserError("The search is empty. Give some words, or a filter such as from:me.")
        wanted = Query(
            (words,) if words else (),
            Mode(mode) if mode else None,
            filters,
            limit=MAX_HITS,
            max_limit=MAX_HITS,
            newest_first=order == "Newest first",
            prefer_recent=order == "Prefer recent",
            text_chars=HIT_CHARS,
            drop_weak=True,
        )
        search = partial(self._pages, wanted)
        found, count = await search(interaction, 0)
        view = _Pages(search, count, interaction) if count > 1 else None
        await reply.finish(found[0], view)

    @search.autocomplete("channel")
    async def _channels(self, interaction: discord.Interaction, text: str) -> list[Choice[str]]:
        reader = self._new_gate(SUGGESTION_SECONDS).reader
        with suppress(*_NO_SUGGESTIONS):
            scope = await self._access.private_scope(interaction)
            return [
                _choice(f"{c.name} (thread)" if c.kind.is_thread else f"#{c.name}", c.id)
                for c in await reader.channels(scope, text, MAX_CHOICES)
            ]
        return []

    @search.autocomplete("author")
    async def _authors(self, interaction: discord.Interaction, text: str) -> list[Choice[str]]:
        with suppress(*_NO_SUGGESTIONS):
            scope = await self._access.private_scope(interaction)
            return [
                _choice(_member_label(m), m.id)
                for m in await self._library.reader.members(scope, text, MAX_CHOICES)
            ]
        return []

    @search.autocomplete("tag")
    async def _tags(self, interaction: discord.Interaction, text: str) -> list[Choice[str]]:
        with suppress(*_NO_SUGGESTIONS):
            scope = await self._access.private_scope(interaction)
            tags = await self._library.reader.tags(scope, text)
            return [_choice(tag, tag) for tag in tags[:MAX_CHOICES]]
        return []

    @search.autocomplete("after")
    @search.autocomplete("before")
    async def _moments(self, interaction: discord.Interaction, typed: str) -> list[Choice[str]]:
        return await self._times.moment(interaction, typed)

    async def _filters(
        self, interaction: discord.Interaction, typed: TypedFilters, lifted: bool
    ) -> Filters:
        library, scope = self._library, await self._access.private_scope(interaction)
        zone = await self._zones.of(interaction.guild_id)
        reader = self._new_gate().reader
        try:
            return await resolve_filters(typed, reader, scope, library.clock(), zone)
        except UserError as error:
            if not lifted:
                raise
            raise UserError(f"{error} If that was no filter, put the words in quotes.") from None

    async def _pages(
        self, query: Query, interaction: discord.Interaction, page: int
    ) -> tuple[list[str], int]:
        """Search within what the member can read at the moment when the search ends."""
        gate = self._new_gate()
        scope = await self._access.private_scope(interaction)
        while True:
            if query.phrasings:
                answer, later = await gate.search_first(scope, query, (page + 1) * HITS_A_PAGE)
            else:
                answer, later = await self._newest(gate, scope, query), ()
            searched, scope = scope, await self._access.private_scope(interaction)
            if searched.channel_ids <= scope.channel_ids:
                laid_out = pages(query, replace(answer, hits=answer.hits + later))
                return laid_out[: page + 1], len(laid_out)

    async def _newest(self, gate: Gate, scope: Scope, query: Query) -> SearchResponse:
        """Filters with no words list messages, as they do in Discord's own search."""
        reader = gate.reader
        listing = await reader.recent(scope, query.filters, MAX_HITS, text_chars=HIT_CHARS)
        hits = tuple(Hit(message, FoundBy.TEXT, 0) for message in listing.messages)
        loading = await loading_note(reader, scope)
        missing = " ".join(filter(None, [loading, gate.notice])) or None
        served = None if gate.left_out and not hits else Mode.KEYWORD
        return SearchResponse(hits, served, (), None, Coverage(), took_ms=0, notice=missing)


def _member_label(member: MemberMatch) -> str:
    others = ", ".join(other_names(member))
    return f"{member.name} ({others})" if others else member.name


def _choice(name: str, value: object) -> Choice[str]:
    return Choice(name=shorten(name, CHOICE_CHARS), value=str(value))


class _Pages(discord.ui.View):
    """Keeps no results: every turn searches again, so it shows nothing since hidden or deleted."""

    def __init__(self, search: Search, count: int, interaction: discord.Interaction) -> None:
        super().__init__(timeout=BUTTON_SECONDS)
        self._search = search
        self._interaction = interaction
        self._go_to(0, count)

    @discord.ui.button(label="Previous")
    async def previous(self, interaction: discord.Interaction, _: discord.ui.Button[Any]) -> None:
        await self._turn(interaction, -1)

    @discord.ui.button(label="Next")
    async def next(self, interaction: discord.Interaction, _: discord.ui.Button[Any]) -> None:
        await self._turn(interaction, +1)

    async def on_timeout(self) -> None:
        with suppress(discord.HTTPException):  # The member may have dismissed the reply.
            await self._interaction.edit_original_response(view=None)

    async def on_error(
        self, interaction: discord.Interaction, error: Exception, _: discord.ui.Item[Any], /
    ) -> None:
        await report_error(interaction, error)

    async def _turn(self, interaction: discord.Interaction, step: int) -> None:
        await interaction.response.defer()
        self._interaction = interaction
        page = max(self._page + step, 0)
        found, count = await self._search(interaction, page)
        self._go_to(min(page, len(found) - 1), count)
        await interaction.edit_original_response(
            content=found[self._page], view=self, allowed_mentions=NOBODY
        )

    def _go_to(self, page: int, count: int) -> None:
        self._page = page
        self.previous.disabled = self._page == 0
        self.next.disabled = self._page == count - 1

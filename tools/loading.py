"""Saying that a scope's older history has not been loaded yet."""

from datetime import tzinfo

from searchlib import Reader, Scope


async def loading_note(reader: Reader, scope: Scope, zone: tzinfo) -> str | None:
    if (loaded := await reader.loaded_back_to(scope)) is None:
        return None
    return f"History is loaded back to {loaded.astimezone(zone):%Y-%m-%d} so far."

"""The one channel or member that a person means by what they typed, within their scope."""

from bot.errors import UserError
from searchlib import ChannelMatch, MemberMatch, Reader, Scope
from searchlib.records import MAX_NAME_CHARS
from tools.names import channels_named, members_named

_LISTED = 5


async def find_channel(reader: Reader, scope: Scope, text: str) -> int:
    """A channel outside the scope gets the same refusal as one that does not exist."""
    name = _tidy(text)
    named = await channels_named(reader, scope, name)
    if not named.ids and not named.similar:
        # Discord turns the spaces in a channel's name into dashes.
        name = name.replace(" ", "-")
        named = await channels_named(reader, scope, name)
    ids = named.ids or {channel_id for channel_id, _ in named.similar}
    if not ids:
        raise UserError(f"No channel that you can search is named “{text}”. Check the spelling.")
    if len(ids) == 1:
        return min(ids)
    found = [each for each in await reader.channels(scope, name, 25) if each.id in ids]
    channels = [each for each in found if not each.kind.is_thread]
    if named.ids and len(channels) == 1:
        return channels[0].id
    raise _ambiguous(text, [_describe(each) for each in found])


async def find_author(reader: Reader, scope: Scope, text: str) -> int:
    name = _tidy(text)
    named = await members_named(reader, scope, name)
    ids = named.ids or {member_id for member_id, _ in named.similar}
    if not ids:
        raise UserError(
            f"Nobody named “{text}” has written anything that you can search. Check the spelling."
        )
    if len(ids) == 1:
        return min(ids)
    found = [each for each in await reader.members(scope, name, 25) if each.id in ids]
    raise _ambiguous(text, [_describe(each) for each in found])


def _tidy(text: str) -> str:
    name = text.strip().strip('"“”')
    if not name.lstrip("#@ ") or len(name) > MAX_NAME_CHARS:
        raise UserError(f"A name takes 1 to {MAX_NAME_CHARS} characters. Give a name or an id.")
    return name


def _describe(match: ChannelMatch | MemberMatch) -> str:
    if isinstance(match, ChannelMatch):
        return f"#{match.name} ({match.id})"
    handle = f"@{match.handle}, " if match.handle not in ("", match.name) else ""
    return f"{match.name} ({handle}{match.id})"


def _ambiguous(text: str, candidates: list[str]) -> UserError:
    listed = ", ".join(candidates[:_LISTED]) + " and others" * (len(candidates) > _LISTED)
    return UserError(f"“{text}” could be {listed}. Give the whole name or the id.")

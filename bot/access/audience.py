"""Whether everyone who could ever view one channel can read another.

The test looks for an outsider: an imaginary person, with any roles and any member's overwrites,
who views the destination and lacks a permission on the source. One role at most explains the
view and one the lack, so the search is a few operations on sets of roles.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bot.access.permissions import Block, Cause, MemberPermissions
from bot.access.server import ADMINISTRATOR, CONNECT, HISTORY, VIEW, Channel, Member, Server

NEWCOMER_ID = -1  # a person with no overwrite of their own


@dataclass(frozen=True, slots=True)
class _Grants:
    """How one channel gives or withholds one permission, among people who are not exempt."""

    open: bool  # to someone with no role
    granting: frozenset[int]  # roles whose server-wide permission counts here
    allowed: frozenset[int]  # roles
    denied: frozenset[int]
    allowed_members: frozenset[int]
    denied_members: frozenset[int]


class Audience:
    """The people, present and future, who can view a destination."""

    def __init__(self, server: Server, destination: Channel) -> None:
        self._server = server
        self._everyone = server.roles[server.id].permissions
        self._not_readers = server.bot_ids | {server.owner_id}
        self._roles = frozenset(
            role_id
            for role_id, role in server.roles.items()
            if role_id != server.id and not role.bots_only and not role.permissions & ADMINISTRATOR
        )
        self._granting = {
            permission: frozenset(
                role_id for role_id in self._roles if server.roles[role_id].permissions & permission
            )
            for permission in (VIEW, HISTORY, CONNECT)
        }
        self._view = self._grants(destination, VIEW)
        self._any_viewer = self._viewer(without=frozenset())

    def outsider(self, source: Channel) -> Member | None:
        """Someone in the audience who cannot read the source, if there can be such a person."""
        if self._everyone & ADMINISTRATOR:
            return None
        for permission in source.needs:
            for member in self._outsiders(self._grants(source, permission)):
                return member
        return None

    def block(self, source: Channel) -> Block | None:
        """What keeps some of the audience from reading the source."""
        outsider = self.outsider(source)
        block = outsider and MemberPermissions(self._server, outsider).block(source)
        if not outsider or not block:
            return None
        if block.cause is Cause.MEMBER_OVERWRITE:
            return block
        roles = " and ".join(f"<@&{role_id}>" for role_id in sorted(outsider.role_ids))
        who = "a reader" if outsider.id == NEWCOMER_ID else f"<@{outsider.id}>"
        return replace(block, reader=f"{who} with {f'only {roles}' if roles else 'no role'}")

    def _outsiders(self, grants: _Grants) -> Iterator[Member]:
        view = self._view

        # Shut out of the source by holding nothing that opens it.
        if not grants.open:
            roles = self._viewer(without=grants.allowed | grants.granting)
            if roles is not None:
                yield Member(NEWCOMER_ID, roles)

        # Shut out by a role's overwrite, which only another role's overwrite would undo.
        if grants.denied:
            if harmless := grants.denied - view.denied:
                roles = self._viewer(without=grants.allowed)
                if roles is not None:
                    yield Member(NEWCOMER_ID, roles | {min(harmless)})
            elif keys := view.allowed - grants.allowed:
                yield Member(NEWCOMER_ID, frozenset({min(keys), min(grants.denied)}))

        # Let into the destination by name, whatever their roles.
        if invited := view.allowed_members - grants.allowed_members:
            if not grants.open:
                yield Member(min(invited))
            elif grants.denied:
                yield Member(min(invited), frozenset({min(grants.denied)}))
            elif banned := invited & grants.denied_members:
                yield Member(min(banned))

        # Shut out of the source by name.
        if self._any_viewer is not None and (banned := grants.denied_members - view.denied_members):
            yield Member(min(banned), self._any_viewer)

    def _viewer(self, without: frozenset[int]) -> frozenset[int] | None:
        """The fewest roles that show the destination while avoiding the given ones."""
        view = self._view
        if view.open:
            return frozenset()
        keys = view.allowed - without or view.granting - view.denied - without
        return frozenset({min(keys)}) if keys else None

    def _grants(self, channel: Channel, permission: int) -> _Grants:
        is_open, granting = bool(self._everyone & permission), self._granting[permission]
        roles: dict[bool, list[int]] = {True: [], False: []}
        members: dict[bool, list[int]] = {True: [], False: []}
        for target_id, allow, deny, for_member in channel.overwrites:
            if not (allow | deny) & permission:
                continue
            allows = bool(allow & permission)
            if for_member:
                if target_id not in self._not_readers:
                    members[allows].append(target_id)
            elif target_id == self._server.id:
                is_open, granting = allows, frozenset()
            elif target_id in self._roles:
                roles[allows].append(target_id)
        return _Grants(
            open=is_open,
            granting=granting,
            allowed=frozenset(roles[True]),
            denied=frozenset(roles[False]),
            allowed_members=frozenset(members[True]),
            denied_members=frozenset(members[False]),
        )

"""Each rule by example, with the words that an admin is given for it."""

from dataclasses import replace

import pytest

from bot.access.errors import CannotPostError
from bot.access.scopes import AudienceRules, MemberRules, check_sender, report
from bot.access.server import (
    CONNECT,
    HISTORY,
    MANAGE_THREADS,
    SEND,
    VIEW,
    Channel,
    Member,
    Overwrite,
    Role,
    Server,
)
from searchlib import ChannelKind

EVERYONE, OWNER, BOT, ANN = 1, 2, 3, 4
STAFF, MUTED, BOT_ROLE = 10, 11, 12
HERE, THERE, THREAD = 100, 200, 201
HIDDEN = (Overwrite(EVERYONE, deny=VIEW), Overwrite(BOT_ROLE, allow=VIEW))


def server(here=(), there=(), **details):
    return Server(
        id=EVERYONE,
        owner_id=OWNER,
        roles={
            EVERYONE: Role(VIEW | HISTORY | CONNECT | SEND),
            STAFF: Role(MANAGE_THREADS),
            MUTED: Role(0),
            BOT_ROLE: Role(MANAGE_THREADS, bots_only=True),
        },
        channels={HERE: Channel(HERE, here), THERE: Channel(THERE, there, **details)},
        bot=Member(BOT, frozenset({BOT_ROLE})),
        private_threads={THERE: frozenset({THREAD})},
    )


def reason(sources, source_id=THERE):
    return report(sources, Member(OWNER), {source_id}).blocked.get(source_id)


@pytest.mark.parametrize(
    ("guild", "member", "expected"),
    [
        (server(there=HIDDEN), Member(ANN), "the overwrite for `@everyone` denies View Channel"),
        (
            server(there=(Overwrite(MUTED, deny=HISTORY),)),
            Member(ANN, frozenset({MUTED})),
            "the overwrite for <@&11> denies Read Message History",
        ),
        (
            server(there=(Overwrite(MUTED, deny=VIEW), Overwrite(STAFF, allow=VIEW))),
            Member(ANN, frozenset({MUTED, STAFF})),
            None,
        ),
        (
            server(there=(Overwrite(ANN, deny=CONNECT, member=True),), kind=ChannelKind.VOICE),
            Member(ANN),
            "the overwrite for <@4> denies Connect",
        ),
        (
            server(kind=ChannelKind.VOICE),
            Member(ANN, timed_out=True),
            "a timeout takes away Connect",
        ),
        (server(), Member(ANN, guest=True), "a guest is confined to one voice channel"),
        (
            server(age_restricted=True),
            Member(OWNER),
            "it is age-restricted, so it is used only in age-restricted channels",
        ),
        (
            server(there=HIDDEN[:1]),
            Member(OWNER),
            "the bot cannot read it: the overwrite for `@everyone` denies View Channel",
        ),
    ],
)
def test_a_member_is_told_which_rule_keeps_a_channel_out(guild, member, expected):
    assert reason(MemberRules(guild, member, HERE)) == expected


def test_one_role_may_open_the_destination_while_another_closes_the_source():
    guild = server(
        here=(*HIDDEN, Overwrite(STAFF, allow=VIEW)), there=(Overwrite(MUTED, deny=VIEW),)
    )
    assert reason(AudienceRules(guild, HERE)) == (
        "a reader with only <@&10> and <@&11> cannot read it: "
        "the overwrite for <@&11> denies View Channel"
    )


def test_a_member_let_in_by_name_is_part_of_the_audience_unless_they_are_a_bot():
    guild = server(here=(*HIDDEN, Overwrite(ANN, allow=VIEW, member=True)), there=HIDDEN)
    assert reason(AudienceRules(guild, HERE)).startswith("<@4> with no role cannot read it")
    assert reason(AudienceRules(replace(guild, bot_ids=frozenset({ANN})), HERE)) is None


def test_a_channel_is_no_source_for_itself_if_some_viewers_lack_its_history():
    guild = server(here=(Overwrite(MUTED, deny=HISTORY),))
    assert AudienceRules(guild, HERE).scope().channel_ids == {THERE}


def test_a_private_thread_is_a_source_only_for_a_post_inside_it():
    assert reason(AudienceRules(server(), THERE), THREAD) == "it is a private thread"
    assert reason(AudienceRules(server(), THREAD), THREAD) is None


def test_a_report_holds_nothing_that_its_viewer_cannot_read():
    sources = MemberRules(server(there=HIDDEN), Member(OWNER), HERE)
    for only in (None, {HERE, THERE, THREAD}):
        seen = report(sources, Member(ANN), only)
        assert (seen.usable, seen.blocked, seen.scope.channel_ids) == ((HERE,), {}, {HERE})


@pytest.mark.parametrize(
    ("guild", "sender", "place_id", "words"),
    [
        (server(), Member(ANN, timed_out=True), HERE, "You cannot post .* Send Messages"),
        (server(), Member(BOT), THREAD, "I cannot post .* Send Messages in Threads"),
        (server(kind=ChannelKind.FORUM), Member(BOT), THERE, "is a forum"),
        (server(there=HIDDEN[:1]), Member(OWNER), THREAD, "I cannot see"),
        (server(), Member(OWNER), 999, "I cannot see"),
    ],
)
def test_a_post_is_refused_with_its_cause(guild, sender, place_id, words):
    with pytest.raises(CannotPostError, match=words):
        check_sender(guild, sender, place_id)

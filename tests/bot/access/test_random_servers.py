"""The rules agree with the oracle. ACCESS_SERVERS=10000 makes a long run."""

import os

import pytest

from bot.access.audience import Audience
from bot.access.errors import CannotPostError
from bot.access.scopes import AudienceRules, MemberRules
from tests.bot.access.oracle import Oracle, random_server

SEEDS = range(int(os.environ.get("ACCESS_SERVERS", "300")))


def unexplained(sources, oracle):
    return {
        source_id
        for source_id in oracle.parents
        if (channel := oracle.server.channel_of(source_id))
        and sources.block(source_id, channel) is None
    }


def test_a_member_draws_on_exactly_what_they_can_read_and_all_else_has_a_reason():
    for seed in SEEDS:
        server, members = random_server(seed)
        oracle = Oracle(server)
        places = [None, *oracle.parents]
        for number, member in enumerate(members):
            place_id = places[(seed + number) % len(places)]
            sources = MemberRules(server, member, place_id)
            expected = oracle.member_scope(member, place_id)
            assert sources.scope().channel_ids == expected, (seed, member, place_id)
            assert unexplained(sources, oracle) == expected, (seed, member, place_id)


def test_an_audience_draws_on_exactly_what_every_possible_viewer_can_read():
    shared = withheld = 0
    for seed in SEEDS:
        server, _ = random_server(seed)
        oracle = Oracle(server)
        open_to_viewers = oracle.open_to_viewers()
        for place_id in oracle.parents:
            if not oracle.bot_views(place_id):
                with pytest.raises(CannotPostError):
                    AudienceRules(server, place_id)
                continue
            sources = AudienceRules(server, place_id)
            expected = oracle.audience_scope(place_id, open_to_viewers)
            assert sources.scope().channel_ids == expected, (seed, place_id)
            assert unexplained(sources, oracle) == expected, (seed, place_id)
            shared += len(expected)
            withheld += len(oracle.usable(place_id) - expected)
    assert min(shared, withheld) > len(SEEDS), "the servers must exercise both verdicts"


def test_the_outsider_named_in_a_reason_really_is_one():
    role_counts = set()
    for seed in SEEDS:
        server, _ = random_server(seed)
        oracle = Oracle(server)
        for destination in server.channels.values():
            audience = Audience(server, destination)
            for source in server.channels.values():
                if outsider := audience.outsider(source):
                    assert oracle.permissions(outsider, destination.id).view_channel, seed
                    assert not oracle.reads(outsider, source.id), seed
                    role_counts.add(len(outsider.role_ids))
    assert role_counts == {0, 1, 2}

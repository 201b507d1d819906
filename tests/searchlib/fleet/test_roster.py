from searchlib.fleet.roster import Roster
from searchlib.fleet.wire import VERSION, Presence, Problem

HERE = Presence("a", VERSION, "model", ready=True)


def test_a_node_that_misses_roll_calls_is_reported_and_then_forgotten():
    roster, states = Roster("model"), []
    roster.heard(HERE)
    for _ in range(61):
        roster.called()
        states.append(roster.problems)
    assert states == [{"a": None}] * 3 + [{"a": Problem.SILENT}] * 57 + [{}]


def test_a_node_that_missed_a_request_serves_again_once_it_is_heard():
    roster = Roster("model")
    roster.heard(HERE)
    roster.missed("a")
    assert roster.problems == {"a": Problem.SILENT}
    roster.heard(HERE)
    assert roster.problems == {"a": None}

"""Conditions that a column is among the ids in `%(scope)s`, at a cost that suits their number."""

from searchlib.request import Scope

WIDE = 5000  # ids; planning for this many takes longer than many queries do


def in_scope(column: str, scope: Scope) -> str:
    """Only a narrow scope is looked up in the column's index."""
    return checked(column) if len(scope.channel_ids) >= WIDE else f"{column} = ANY(%(scope)s)"


def checked(column: str) -> str:
    """Test rows that were found in another way.

    With a bare column, Postgres weighs each id against its statistics, and may sort them all again
    for every row that it fetches.
    """
    return f"{column} + 0 = ANY(%(scope)s)"

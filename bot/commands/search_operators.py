"""Discord's own search operators, such as `from:` and `in:`, in a `/search` query."""

from dataclasses import replace
from typing import Any

from bot.errors import UserError
from bot.options.filters import TypedFilters
from tools.operators import Operator, operators_in


def lift_operators(query: str, typed: TypedFilters, asker_id: int) -> tuple[str, TypedFilters]:
    """Move operators out of the query and into the filters. Quoted ones stay words."""
    words: list[str] = []
    end, previous = 0, None
    for operator in operators_in(query):
        typed = _with_filter(typed, operator, asker_id)
        between = query[end : operator.span[0]]
        if not previous or between.strip().lower() != "or":
            words += between.split()
        elif operator.key != previous.key or operator.key not in ("from", "in"):
            raise UserError(
                f"“{previous.typed} or {operator.typed}” is not supported. Search for each in turn."
            )
        end, previous = operator.span[1], operator
    return " ".join(words + query[end:].split()), typed


def _with_filter(typed: TypedFilters, operator: Operator, asker_id: int) -> TypedFilters:
    name, value = operator.filter, operator.value
    change: dict[str, Any]
    if name is None:
        raise UserError(operator.unsupported)
    if name == "author":
        author = f"<@{asker_id}>" if value.lower() in ("me", "@me") else value
        change = {"authors": (*typed.authors, author)}
    elif name == "channel":
        change = {"channels": (*typed.channels, value)}
    elif name in ("after", "before", "during"):
        if not value.strip():
            raise UserError(f"“{operator.typed}” has no date. Give one, such as yesterday.")
        if getattr(typed, name):
            raise UserError(f"The search has two dates for “{operator.key}”. Keep one.")
        change = {name: value}
    else:
        change = {name: True}
    return replace(typed, **change)

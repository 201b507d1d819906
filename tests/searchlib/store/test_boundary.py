"""Only `searchlib.store` queries the library's tables."""

import ast
import re
from pathlib import Path

import pytest
from sqlalchemy import Table

from searchlib.store import schema

ROOT = Path(__file__).parents[3]
TABLES = {name for name, value in vars(schema).items() if isinstance(value, Table)}
IN_SQL = re.compile(
    r"\b(?:FROM|JOIN|INTO|UPDATE|USING|TABLE|COPY|TRUNCATE|ANALYZE)\s+(?:\w+(?: \w+)?,\s*)*"
    rf"({'|'.join(TABLES)})\b"
)


def tables_used(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Constant(value=str(text)):
                yield from IN_SQL.findall(text)
            case ast.ImportFrom(module="searchlib.store.schema"):
                yield from TABLES.intersection(alias.name for alias in node.names)
            case ast.Attribute(value=ast.Name(id="schema") | ast.Attribute(attr="schema")):
                yield from TABLES & {node.attr}
            case ast.Subscript(value=ast.Attribute(attr="tables"), slice=ast.Constant(value=name)):
                yield from TABLES & {name}


@pytest.mark.parametrize(
    "source",
    [
        'f"SELECT {columns} FROM messages"',
        '"SELECT FROM turns t, messages m"',
        '"DELETE FROM turns " "USING messages"',
        "from searchlib.store.schema import Ids, messages",
        "select(schema.messages)",
        'metadata.tables["messages"]',
    ],
)
def test_each_way_to_name_a_table_is_noticed(source):
    assert list(tables_used(source)) == ["messages"]


def test_the_application_queries_none_of_the_librarys_tables():
    paths = [*ROOT.glob("bot/**/*.py"), *ROOT.glob("tools/**/*.py")]
    assert paths
    used = {
        path.relative_to(ROOT).as_posix(): set(tables_used(path.read_text(encoding="utf-8")))
        for path in paths
    }
    assert {path: tables for path, tables in used.items() if tables} == {}

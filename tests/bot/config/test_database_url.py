import pytest
from psycopg.conninfo import conninfo_to_dict

from bot.config.values import parse_database_url

USUAL = {"user": "ana", "password": "pw", "host": "db", "port": "5433", "dbname": "chat"}


@pytest.mark.parametrize(
    ("text", "extra"),
    [
        ("postgresql://ana:pw@db:5433/chat", {}),
        ("postgres://ana:pw@db:5433/chat", {}),
        ("POSTGRESQL://ana:pw@db:5433/chat", {}),
        ("postgresql+psycopg://ana:pw@db:5433/chat", {}),
        ("postgresql+psycopg2://ana:pw@db:5433/chat", {}),
        ("postgresql+asyncpg://ana:pw@db:5433/chat?ssl=require", {"sslmode": "require"}),
        ("postgres://ana:pw@db:5433/chat?ssl=true", {"sslmode": "require"}),
        ("postgres://ana:pw@db:5433/chat?ssl=false", {"sslmode": "disable"}),
        ("jdbc:postgresql://db:5433/chat?user=ana&password=pw", {}),
        ("postgresql://ana:pw@db:5433/chat?schema=public&connection_limit=5", {}),
        ("psql 'postgresql://ana:pw@db:5433/chat?sslmode=require'", {"sslmode": "require"}),
        ("host=db port=5433 dbname=chat user=ana password=pw", {}),
        ("host=db port=5433 dbname=chat user=ana password='p w'", {"password": "p w"}),
        ("postgresql://ana:p%40ss@db:5433/chat", {"password": "p@ss"}),
        ("postgresql://ana:p@s/s#1?%@db:5433/chat", {"password": "p@s/s#1?%"}),
        ("postgresql://ana:100%beef@db:5433/chat", {"password": "100%beef"}),
        ("postgresql://ana@corp:pw@db:5433/chat", {"user": "ana@corp"}),
        ("postgresql://db:5433/chat?user=ana@corp&password=pw", {"user": "ana@corp"}),
        ("postgresql://ana:pw@[::1]:5433/chat", {"host": "::1"}),
        ("postgresql://ana:pw@/chat?host=/run/postgresql&port=5433", {"host": "/run/postgresql"}),
    ],
)
def test_every_usual_spelling_names_the_same_server(text, extra):
    assert conninfo_to_dict(parse_database_url(text)) == USUAL | extra


@pytest.mark.parametrize(
    "text",
    ["mysql://ana:hunter2@db/chat", "ana:hunter2@db", "postgres://ana:hunter2@db:port/chat"],
)
def test_anything_else_is_refused_without_being_quoted(text):
    with pytest.raises(ValueError, match="Write it as postgresql://") as refusal:
        parse_database_url(text)
    assert "hunter2" not in str(refusal.value)

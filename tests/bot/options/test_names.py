"""Names are matched as text is: in filters, suggestions, queries and the model's tools."""

from dataclasses import replace
from datetime import UTC, timedelta
from types import SimpleNamespace

import pytest

from bot.errors import UserError
from bot.options.names import find_author, find_channel, find_channels
from searchlib import Author, Channel, ChannelKind, Filters, Query, Scope, open_library
from searchlib.store import inventory
from searchlib.store.search import read_preflight
from tests.tools.history import SERVER, START, message, store
from tools.profiles import QUESTION
from tools.sources import Sources
from tools.toolbox import Toolbox

DETENTE, RESUME, RESUMED, POST, HIDDEN = range(20, 25)
SCOPE = Scope(frozenset({DETENTE, RESUME, RESUMED, POST}))
MARLOWE = Author(1, "𝕄𝕒𝕣𝕝𝕠𝕨𝕖", "kit1564")
ZOE, ZOE_PLAIN = Author(2, "Zoë", "z1"), Author(3, "Zoe", "z2")
CAPTAIN = Author(4, "Captain", "nemo_1870", display_name="Dákkar Prince")
SIGN = Author(5, "™")


@pytest.fixture
async def reader(library):
    await store(library)
    await library.writer.put_channels(
        [
            Channel(DETENTE, SERVER, "détente"),
            Channel(RESUME, SERVER, "résumé"),
            Channel(RESUMED, SERVER, "resumé"),
            Channel(POST, SERVER, "Détente", ChannelKind.THREAD, RESUME, tags=("Résolu",)),
            Channel(HIDDEN, SERVER, "detente"),
        ]
    )
    authors = (MARLOWE, ZOE, ZOE, ZOE_PLAIN, CAPTAIN, SIGN)
    messages = [message(n, "the kiln is free", DETENTE, by) for n, by in enumerate(authors, 1)]
    messages.append(message(7, f"kiln talk is in <#{DETENTE}>", POST, CAPTAIN))
    messages.append(message(8, "kiln", HIDDEN, Author(6, "marlowe")))
    await library.writer.put_messages(messages)
    return library.reader


async def test_a_name_is_found_however_it_is_styled_and_the_exact_one_wins(reader):
    typed = {
        MARLOWE: ("marlowe", "@MARLOWE", "marl", MARLOWE.name, "kit1564"),
        ZOE: ("zoë", "ZOE\u0308"),
        ZOE_PLAIN: ("zoe",),
        CAPTAIN: ("captain", "nemo_1870", "dakkar prince", "Dakkar"),
        SIGN: ("™",),
    }
    for author, names in typed.items():
        for name in names:
            assert await find_author(reader, SCOPE, name) == author.id, name
    for name, channel_id in {"detente": DETENTE, "#Résumé": RESUME, "resumé": RESUMED}.items():
        assert await find_channel(reader, SCOPE, name) == channel_id
    # Zoë is the busier.
    assert [each.name for each in await reader.members(SCOPE, "zoe")] == ["Zoe", "Zoë"]
    assert [each.name for each in await reader.members(SCOPE, "zo")] == ["Zoë", "Zoe"]
    assert await reader.members(SCOPE, "\uff05") == []  # folds to LIKE's wildcard

    with pytest.raises(UserError, match=r"could be #résumé \(21\), #resumé \(22\)\."):
        await find_channel(reader, SCOPE, "resume")
    with pytest.raises(UserError, match=r"could be Zoë \(@z1, 2\), Zoe \(@z2, 3\)\."):
        await find_author(reader, SCOPE, "zoé")

    channels = [SimpleNamespace(id=DETENTE)]
    categories = {30: "Café", 31: "Detente", 32: "Resumé"}
    guild = SimpleNamespace(
        categories=[SimpleNamespace(id=k, name=v, channels=channels) for k, v in categories.items()]
    )
    assert await find_channels(reader, SCOPE, guild, "cafe, detente, resumé") == {30, 31, RESUMED}


async def test_tags_queries_and_tools_fold_names_too(library, reader):
    await library.sync()
    assert await reader.tags(SCOPE, "resol") == ["Résolu"]
    for query in (Query(("kiln",), filters=Filters(tag="resolu")), Query(("#detente",))):
        assert (await library.search(SCOPE, query)).hits[0].message.id == 7

    async def call(tool, **arguments):
        return (await Toolbox(library, SCOPE, QUESTION, Sources(), UTC).call(tool, arguments)).text

    assert await call("lookup", name="dakkar") == "member Captain (Dákkar Prince, @nemo_1870, id 4)"
    assert MARLOWE.name in await call("list_messages", author="marlowe", channel="detente")
    assert "Copy one of these: résumé, resumé" in await call("list_messages", channel="resume")


async def test_a_display_name_outlasts_an_export_and_goes_with_its_member(library, reader):
    exported = message(9, "later", DETENTE, Author(4, "Skipper"), confirmed=False, seen_at=START)
    await library.writer.put_messages([exported])
    [found] = await reader.members(Scope(frozenset({DETENTE})), "dakkar")
    assert found.name == "Skipper"
    assert "Dákkar Prince" in (await inventory.holdings(library.database, SERVER, 4)).names

    renamed = replace(CAPTAIN, display_name="Nobody")
    await library.writer.rename_author(SERVER, renamed, START + timedelta(days=1))
    assert await reader.members(SCOPE, "dakkar") == []

    await library.rules.opt_out(SERVER, CAPTAIN.id)
    await library.rules.exclude(RESUME)
    left = "SELECT t::text FROM authors t UNION SELECT t::text FROM channels t WHERE thread"
    left = str(await library.database.rows(left)).lower()
    assert "kit1564" in left
    assert "nobody" not in left
    assert "tente" not in left


async def test_stored_names_are_folded_again_when_the_folding_changes(library, reader, tmp_path):
    await library.database.execute(
        "UPDATE authors SET folded_names = '', aliases = '{}'; "
        "UPDATE channels SET folded_name = ''; UPDATE store SET names_folded = names_folded - 1"
    )
    assert await reader.members(SCOPE, "marlowe") == []
    async with open_library(library.database.url, tmp_path / "other"):
        assert await find_author(reader, SCOPE, "marlowe") == MARLOWE.id
        assert await find_channel(reader, SCOPE, "detente") == DETENTE
    asked = SimpleNamespace(text="", aliases=["dakkar", "marlowe"])
    members = (await read_preflight(library.database, SCOPE, Filters(), [asked], 0, 0)).members
    assert {alias: each.ids for alias, each in members.items()} == {"dakkar": {4}, "marlowe": {1}}

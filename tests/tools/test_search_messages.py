from datetime import UTC

from tests.tools.history import PUBLIC, message, store
from tools.profiles import QUESTION
from tools.sources import Sources
from tools.toolbox import Toolbox


async def test_the_model_is_told_when_every_hit_is_weak(library):
    await store(library, message(1, "The best seat is upstairs"), message(2, "The ferry is best"))

    async def search(*phrasings):
        toolbox = Toolbox(library, PUBLIC, QUESTION, Sources(), UTC, None)
        return (await toolbox.call("search_messages", {"phrasings": list(phrasings)})).text

    weak = await search("best pizza recipe")
    assert weak.startswith("All of these hits are weak")
    assert "upstairs" in weak
    assert "Best:" not in weak
    assert "weak" not in await search("best pizza recipe", "seat upstairs")

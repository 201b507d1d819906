import os

import pytest

from bot.config.settings import Settings
from bot.errors import UserError
from bot.runtime.opening import create_embedder, open_postgres

KEYS = {"gemini_api_key": "g", "openai_api_key": "o"}


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        (KEYS, "LocalEmbedder"),
        ({**KEYS, "embeddings_provider": "Gemini"}, "GeminiEmbedder"),
        ({**KEYS, "embeddings_provider": "openai"}, "OpenAIEmbedder"),
        ({"embeddings_provider": "openai", "openai_base_url": "http://here"}, "OpenAIEmbedder"),
        ({"embeddings_provider": "openai", "gemini_api_key": "g"}, "NoneType"),
        ({"embeddings_provider": "gemini", "openai_api_key": "o"}, "NoneType"),
        ({"embeddings_enabled": False}, "NoneType"),
    ],
)
def test_only_its_own_setting_chooses_the_embedding_provider(settings, kind):
    assert type(create_embedder(Settings(**settings))).__name__ == kind


@pytest.mark.parametrize("part", ["postgres", "index"])
def test_another_accounts_data_is_refused(tmp_path, monkeypatch, part):
    (tmp_path / part).mkdir()
    monkeypatch.setattr(os, "geteuid", lambda: tmp_path.stat().st_uid + 1)
    with (
        pytest.raises(UserError, match="belongs to another account"),
        open_postgres(Settings(data_dir=tmp_path)),
    ):
        pass

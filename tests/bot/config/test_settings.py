"""The manual's list of settings, and `.env.example`, stay true."""

import re
from pathlib import Path

from bot.config.environment import load_settings
from bot.config.settings import VARIABLES, Settings

ROOT = Path(__file__).parents[3]


def test_the_manual_lists_every_setting_with_its_default():
    manual = (ROOT / "docs/reference/settings.md").read_text()
    listed = re.findall(r"^\| `([A-Z_]+)` \| (?:`(.*?)`)?", manual, re.MULTILINE)
    assert sorted(name for name, _ in listed) == sorted(VARIABLES)
    defaults = {VARIABLES[name]: default for name, default in listed if default}
    assert Settings(**defaults) == Settings()
    assert defaults.keys() == {
        name
        for name, field in Settings.model_fields.items()
        if not field.default_factory and field.default not in (None, frozenset())
    }


def test_the_example_changes_nothing_and_each_of_its_hints_is_valid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BACKSCROLL_CACHE_DIR", raising=False)
    example = (ROOT / ".env.example").read_text()
    Path(".env").write_text(example)
    assert load_settings() == Settings()

    hinted = re.findall(r"^#([A-Z_]+)=", example, re.MULTILINE)
    Path(".env").write_text(re.sub(r"^#(?=[A-Z_]+=)", "", example, flags=re.MULTILINE))
    assert load_settings().model_fields_set == {VARIABLES[name] for name in hinted}

import re
import runpy
from pathlib import Path

from bot.config.settings import Settings

PAGE = Path(__file__).parents[2] / "docs/reference/library.md"
CACHE_DIR = Settings().cache_dir


def test_the_librarys_example_prints_what_the_page_says(environment, tmp_path, capsys):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(), re.DOTALL))
    (CACHE_DIR / "models").mkdir(parents=True, exist_ok=True)
    (tmp_path / "models").symlink_to(CACHE_DIR / "models")
    (tmp_path / "example.py").write_text(blocks["python"])
    runpy.run_path("example.py")
    assert capsys.readouterr().out == blocks["text"]

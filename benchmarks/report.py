"""Write results.json's figures into docs/performance.md and its chart.

python -m benchmarks.report
"""

import re
import sys
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown

from benchmarks import results
from benchmarks.chart import chart
from benchmarks.tables import SECTIONS

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
_PLACE = re.compile(r"<!-- figures: (\w+) -->.*?<!-- end -->", re.DOTALL)
_COLUMNS = 140


def show(figures: results.Results) -> None:
    console = Console(width=None if sys.stdout.isatty() else _COLUMNS)
    for name, script in figures["parts"].get("features", {}).get("scripts", {}).items():
        verdict = "" if script["passed"] else " (missed its target)"
        print(f"benchmarks.{name}{verdict}", *script["lines"], "", sep="\n")
    console.print(Markdown("\n\n".join(section(figures) for section in SECTIONS.values())))


def filled(page: str, figures: results.Results) -> str:
    def fill(place: re.Match[str]) -> str:
        content = SECTIONS[place[1]](figures) or "Not measured."
        return f"<!-- figures: {place[1]} -->\n\n{content}\n\n<!-- end -->"

    return _PLACE.sub(fill, page)


def main() -> None:
    figures = results.read(results.PATH)
    if "headline" not in figures.get("parts", {}):
        sys.exit(f"{results.PATH} lacks the first figures. Run `make bench CORPUS=folder`.")
    PAGE.write_text(filled(PAGE.read_text(), figures))
    PAGE.with_suffix(".svg").write_text(chart(figures))


if __name__ == "__main__":
    main()

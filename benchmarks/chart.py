"""The times of the side-by-side searches as an SVG bar chart."""

from benchmarks.results import Results, cases
from benchmarks.tables import number
from benchmarks.targets import NAMES, case_name

_COLOURS = {"backscroll": "#0072b2", "postgres": "#8c8c8c", "lancedb": "#e69f00"}
_WIDTH, _MARGIN, _LEFT, _LONGEST = 720, 16, 120, 440
_ROW, _BAR = 22, 15


def chart(results: Results) -> str:
    found = cases(results["parts"])
    slowest = max(each["p95_ms"] for case in found for each in case["systems"].values())
    y = _MARGIN + _BAR
    shapes = [_text(_MARGIN, y, "Milliseconds a search: p50 solid, p95 pale. Shorter is better.")]
    for case in found:
        y += _ROW + _MARGIN // 2
        shapes.append(_text(_MARGIN, y, case_name(case), ' font-weight="bold"'))
        for name, each in case["systems"].items():
            y += _ROW
            p50, p95 = (each[key] / slowest * _LONGEST for key in ("p50_ms", "p95_ms"))
            shapes += [
                _text(_MARGIN, y, NAMES[name]),
                _bar(y, p95, _COLOURS[name], 0.35),
                _bar(y, p50, _COLOURS[name], 1),
                _text(_LEFT + p95 + 6, y, f"{number(each['p50_ms'])} / {number(each['p95_ms'])}"),
            ]
    height = y + _MARGIN
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="13">'
    )
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([opening, background, *shapes, "</svg>\n"])


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}"{style}>{words}</text>'


def _bar(y: float, length: float, colour: str, opacity: float) -> str:
    return (
        f'<rect x="{_LEFT}" y="{y - _BAR + 3}" width="{length:.1f}" height="{_BAR}" '
        f'fill="{colour}" opacity="{opacity}"/>'
    )

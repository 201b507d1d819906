"""results.json: the latest figures of each part, and the headline figures that follow from them."""

import json
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

Results = dict[str, Any]

PATH = Path(__file__).with_name("results.json")
PEERS = ("postgres", "lancedb")
_PACKAGES = ("faiss-cpu", "tantivy", "lancedb")
_DIGITS = 4


def read(path: Path) -> Results:
    return json.loads(path.read_text()) if path.exists() else {}


def machine() -> dict[str, Any]:
    cpu = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return {
        "cpu": cpu[1] if cpu else platform.machine(),
        "cores": os.cpu_count(),
        "memory_gb": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
        "versions": {"Python": platform.python_version()} | {n: version(n) for n in _PACKAGES},
    }


def ratio(case: Results, peer: str) -> float:
    """How many times faster than a peer: the smaller of the ratios at p50 and at p95."""
    systems = case["systems"]
    return min(systems[peer][key] / systems["backscroll"][key] for key in ("p50_ms", "p95_ms"))


def cases(parts: Results) -> list[Results]:
    first = [parts["headline"]] if "headline" in parts else []
    return [*first, *parts.get("variants", {}).get("cases", [])]


def merge(path: Path, corpus: dict[str, Any], part: str, figures: Results) -> None:
    """Replace one part. Figures from another corpus or machine are dropped, never mixed in."""
    earlier, setting = read(path), {"corpus": corpus, "machine": machine()}
    same = all(earlier.get(key) == value for key, value in setting.items())
    parts = {**(earlier["parts"] if same else {}), part: figures}
    recalls = [each["systems"]["backscroll"]["recall"] for each in cases(parts)]
    recalls += [each["recall"] for each in parts.get("recall", {}).get("cases", [])]
    results = {
        "ratios": {peer: ratio(parts["headline"], peer) for peer in PEERS if "headline" in parts},
        "recall": min(recalls, default=None),
        **setting,
        "parts": parts,
    }
    rounded = json.loads(json.dumps(results), parse_float=lambda text: round(float(text), _DIGITS))
    path.write_text(json.dumps(rounded, indent=1) + "\n")

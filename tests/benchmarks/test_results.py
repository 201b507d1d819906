from xml.etree import ElementTree

import pytest

from benchmarks import report, results
from benchmarks.chart import chart

CORPUS = {"messages": 10, "vectors": 11, "width": 4, "model": "m"}
RUN = {"run": {"seed": 1, "questions": 2}}
MACHINE = {"cpu": "cpu", "cores": 2, "memory_gb": 1, "versions": {}}
RECALL = {"cases": [{"scope": "1%", "filter": "None", "recall": 0.9}], **RUN}


def system(p50, p95, recall=1.0):
    return {"p50_ms": p50, "p95_ms": p95, "recall": recall, "results": 100}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "machine", lambda: MACHINE)
    systems = {
        "backscroll": system(10.0, 20.0, 0.99),
        "postgres": system(80.0, 120.0, 0.5),
        "lancedb": system(25.0, 90.0),
    }
    headline = {"scope": "90%", "phrasings": 5, "systems": systems, **RUN}
    results.merge(tmp_path / "results.json", CORPUS, "headline", headline)
    return tmp_path / "results.json"


def test_the_headline_takes_the_smaller_ratio_and_our_lowest_recall(path):
    assert results.read(path)["recall"] == 0.99
    results.merge(path, CORPUS, "recall", RECALL)
    merged = results.read(path)
    assert (merged["ratios"], merged["recall"]) == ({"postgres": 6, "lancedb": 2.5}, 0.9)


def test_figures_from_another_corpus_are_not_mixed_in(path):
    results.merge(path, CORPUS | {"messages": 20}, "recall", RECALL)
    merged = results.read(path)
    assert (list(merged["parts"]), merged["ratios"]) == (["recall"], {})


def test_the_page_shows_a_missed_target_and_a_part_that_was_not_run(path):
    figures = results.read(path)
    page = report.filled(report.PAGE.read_text(), figures)
    assert "against Postgres alone | 6.00× faster | ≥ 5 | yes |" in page
    assert "against LanceDB | 2.50× faster | ≥ 3 | **no** |" in page
    assert "<!-- figures: scale -->\n\nNot measured." in page
    assert report.filled(page, figures) == page
    assert "10.0 / 20.0" in ElementTree.fromstring(chart(figures)).itertext()

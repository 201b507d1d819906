import importlib

import pytest

from tests.fuzz import HARNESSES


@pytest.mark.parametrize("name", HARNESSES)
def test_a_harness_passes_on_its_seeds(name):
    harness = importlib.import_module(f"tests.fuzz.{name}")
    assert harness.SEEDS
    for seed in harness.SEEDS:
        harness.check(seed)

"""Fuzzing of the parsers that read what people type or bring.

A harness is a module of this package that defines `check(data: bytes) -> None`, which raises
when an invariant breaks, and `SEEDS: list[bytes]`. It does not import atheris, so the test suite
runs it on its seeds wherever atheris is missing.
"""

import pkgutil

HARNESSES = [
    module.name
    for module in pkgutil.iter_modules(__path__)
    if not module.name.startswith(("_", "test_"))
]

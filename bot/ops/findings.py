"""What a check of `backscroll doctor` reports."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    OK = "ok"
    NOTE = "note"  # It works, but perhaps not as the operator expects.
    FAIL = "FAIL"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    subject: str
    text: str  # For a note or a failure, it ends with the remedy.


Findings = AsyncGenerator[Finding, None]

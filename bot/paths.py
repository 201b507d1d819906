"""A path in a setting, as people type it."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator


def _expand(path: Path) -> Path:
    # Path.expanduser raises for an unknown ~name.
    return Path(os.path.expandvars(os.path.expanduser(path))).absolute()  # noqa: PTH111


TypedPath = Annotated[Path, AfterValidator(_expand)]

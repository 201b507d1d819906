"""Download the Postgres programs, once for each user."""

import asyncio
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import structlog

from bot.errors import UserError
from bot.storage.postgres.keeper import exclusive

MAJOR_VERSION = 18
PACKAGES = (f"postgresql {MAJOR_VERSION}.*", "pgvector >=0.8")
# Root's server runs under another account, which cannot enter root's own cache.
ROOT_FOLDER = Path("/var/cache/backscroll-postgres")

log = structlog.get_logger()


def install_programs(cache_dir: Path) -> Path:
    """Return the folder that holds `postgres` and `initdb`, downloading them if need be."""
    parent = ROOT_FOLDER if os.geteuid() == 0 else cache_dir
    prefix = parent / f"postgres-{MAJOR_VERSION}"
    complete = prefix / ".complete"
    if not complete.exists():
        umask = os.umask(0o022)
        try:
            parent.mkdir(parents=True, exist_ok=True)
            with exclusive(parent / "postgres.lock"):
                if not complete.exists():
                    _install(prefix)
                    complete.touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


def _install(prefix: Path) -> None:
    log.info("Downloading Postgres (about 40 MB, once)")
    shutil.rmtree(prefix, ignore_errors=True)
    prefix.mkdir()
    # The caller's thread may be running an event loop of its own.
    with tempfile.TemporaryDirectory(dir=prefix) as downloads, ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, _download(prefix, Path(downloads))).result()


async def _download(prefix: Path, downloads: Path) -> None:
    import rattler
    from rattler.exceptions import GatewayError, InstallerError, SolverError

    try:
        records = await rattler.solve(
            ["conda-forge"],
            PACKAGES,
            gateway=rattler.Gateway(cache_dir=downloads / "listings"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, prefix, cache_dir=downloads / "packages", show_progress=False
        )
    except (GatewayError, InstallerError, SolverError) as error:
        raise UserError(
            f"Could not download Postgres from conda-forge ({str(error).splitlines()[0]}). "
            "Check the network and the disk, or set DATABASE_URL to a server of your own."
        ) from error

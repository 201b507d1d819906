"""Ollama and llama.cpp from conda-forge, started on loopback."""

import asyncio
import os
import shutil
import socket
import subprocess
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import rattler
from huggingface_hub import snapshot_download

WEIGHTS = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = "tiny"
CRAMPED = "cramped"  # the same weights, with half of Ollama's default context
START_SECONDS = 120


async def install(cache, package, program):
    """Each gets a folder of its own: Ollama crashes if it finds llama.cpp's libraries."""
    prefix = cache / package
    if not (prefix / ".complete").exists():
        print(f"Downloading {package}")
        records = await rattler.solve(
            ["conda-forge"],
            [f"{package} * cpu*"],
            gateway=rattler.Gateway(cache_dir=cache / "listings"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)
        (prefix / ".complete").touch()
    return prefix / "bin" / program


@asynccontextmanager
async def ollama(cache, folder, threads):
    """Yield its address. It converts the weights, and `gguf` then finds them for llama.cpp."""
    program, port = await install(cache, "ollama", "ollama"), _free_port()
    weights = snapshot_download(WEIGHTS, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    shutil.copytree(weights, folder / "weights")  # Ollama follows no links out of the folder.
    limit = f"PARAMETER num_thread {threads}" if threads else ""
    recipes = {MODEL: f"FROM ./weights\n{limit}", CRAMPED: f"FROM {MODEL}\nPARAMETER num_ctx 2048"}
    own = {"HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    environment = {"PATH": os.environ["PATH"], **own}
    async with _serving([program, "serve"], port, "/", folder, environment) as url:
        for name, recipe in recipes.items():
            (folder / "Modelfile").write_text(f"{recipe}\n")
            create = [program, "create", name]
            subprocess.run(create, cwd=folder, env=environment, check=True, capture_output=True)
        yield url


def gguf(folder):
    return max((folder / ".ollama/models/blobs").iterdir(), key=lambda path: path.stat().st_size)


@asynccontextmanager
async def llama_cpp(cache, folder, threads):
    program, port = await install(cache, "llama.cpp", "llama-server"), _free_port()
    command = [program, "--model", gguf(folder), "--host", "127.0.0.1", "--port", str(port)]
    if threads:
        command += ["--threads", str(threads)]
    async with _serving(command, port, "/health", folder, {"PATH": os.environ["PATH"]}) as url:
        yield url


@asynccontextmanager
async def _serving(command, port, health, folder, environment):
    url, log = f"http://127.0.0.1:{port}", folder / f"{Path(command[0]).name}.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        async with asyncio.timeout(START_SECONDS), aiohttp.ClientSession() as http:
            while process.poll() is None:
                with suppress(aiohttp.ClientError):
                    async with http.get(url + health, raise_for_status=True):
                        break
                await asyncio.sleep(0.2)
            else:
                raise SystemExit(f"{command[0]} stopped:\n{log.read_text()[-2000:]}")
        yield url
    finally:
        process.terminate()
        process.wait()


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

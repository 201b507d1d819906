"""Ask questions through real servers, and check what each of them gave its model to read."""

import argparse
import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path

import aiohttp

from bot.assistant import prompts
from bot.assistant.models.chat import Failure
from bot.config.settings import Settings
from bot.demo.sample import load_sample
from bot.runtime.opening import open_app
from tests.servers import programs
from tests.servers.relay import CHAT, relay

# In the second, the setting is far above the real context, so a real history's prompt is cut.
CASES = ("ollama", "ollama-overstated", "llama.cpp")


async def main(options):
    cache = Settings().cache_dir / "model-servers"
    questions = options.question or [load_sample().labelled[0].query]
    passed = []
    with tempfile.TemporaryDirectory(prefix="backscroll-servers-") as name:
        folder = Path(name)
        folder.chmod(0o711)  # Root's Postgres runs under another account.
        data = await _store(options, folder)
        async with aiohttp.ClientSession() as http:

            async def check(title, url, inspect, **settings):
                for question in questions if title in (options.only or CASES) else ():
                    print(f"{title}: {question}")
                    async with relay(http, url) as (address, exchanges):
                        answer = await _ask(question, address, data, folder, settings)
                    problems = await _problems(question, answer, exchanges, http, url, inspect)
                    print(f"  {'FAIL: ' + '; '.join(problems) if problems else 'ok'}", flush=True)
                    passed.append(not problems)

            async with programs.ollama(cache, folder, options.threads) as url:
                await check("ollama", url, _ollama_saw)
                too_high = {"CHAT_MODEL": programs.CRAMPED, "CHAT_CONTEXT_TOKENS": "32000"}
                await check("ollama-overstated", url, _ollama_saw, **too_high)
            async with programs.llama_cpp(cache, folder, options.threads) as url:
                await check("llama.cpp", url, _llama_cpp_saw)
    return all(passed)


async def _store(options, folder):
    if options.data:
        return options.data.resolve()
    data = folder / "data"
    if options.exports:
        await _backscroll(["import", options.exports.resolve()], data, folder, {})
        return data
    sample = load_sample()
    async with open_app(Settings(data_dir=data), embeddings=False) as library:
        await library.writer.put_servers([sample.server])
        await library.writer.put_channels(sample.channels)
        await library.writer.put_messages(sample.messages)
    return data


async def _backscroll(arguments, data, folder, settings):
    """Run the command with these settings, and none of the caller's but the cache."""
    known = {name.upper() for name in Settings.model_fields}
    environment = {name: value for name, value in os.environ.items() if name not in known}
    environment |= {"BACKSCROLL_DATA_DIR": str(data), "EMBEDDINGS_ENABLED": "false", **settings}
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", *arguments),
        cwd=folder,
        env=environment,
        stdout=asyncio.subprocess.PIPE,
    )
    output, _ = await process.communicate()
    if process.returncode:
        raise SystemExit(f"backscroll {arguments[0]} ended with status {process.returncode}")
    return output


async def _ask(question, address, data, folder, settings):
    model = {
        "CHAT_PROVIDER": "openai",
        "OPENAI_BASE_URL": f"{address}/v1",
        "CHAT_MODEL": programs.MODEL,
        "CHAT_TIMEOUT_SECONDS": "200",
    }
    return json.loads(
        await _backscroll(["ask", "--json", question], data, folder, model | settings)
    )


async def _problems(question, answer, exchanges, http, url, inspect):
    """Print what happened. The request that counts is the last, whose reply the bot used."""
    for each in exchanges:
        tokens = each.reply.get("usage", {}).get("prompt_tokens")
        outcome = f"{tokens:,} tokens read" if tokens else each.reply["error"]["message"]
        print(f"  {'with' if 'tools' in each.request else 'no'} tools: {each.status}, {outcome}")
    print(f"  {answer['text'][:200]!r}")
    if not exchanges or exchanges[-1].status != 200:
        return ["the server took no request"]

    last = exchanges[-1]
    rendered, context = await inspect(http, url, last.request)
    print(f"  rendered in {len(rendered):,} characters, for a context of {context:,} tokens")
    labelled = answer["text"].startswith(Failure.EMPTY.value.capitalize()) and answer["sources"]
    checks = {
        "neither an answer nor labelled search results": answer["written"] or labelled,
        "the prompt lacks the rules": prompts.QUESTION in rendered,
        "the prompt lacks the question": f"Question: {question}" in rendered,
        "the prompt lacks messages": "\nm1 " in rendered.partition(prompts.QUESTION)[2],
        # Ollama cuts a single turn that is too long only after it has rendered it.
        "the prompt was cut to the context": last.reply["usage"]["prompt_tokens"] < context - 1,
    }
    return [problem for problem, holds in checks.items() if not holds]


async def _ollama_saw(http, url, request):
    """The prompt as the server renders it, and the context."""
    async with http.post(url + CHAT, json=request | {"_debug_render_only": True}) as reply:
        rendered = (await reply.json())["_debug_info"]["rendered_template"]
    async with http.get(f"{url}/api/ps") as reply:
        contexts = {each["name"]: each["context_length"] for each in (await reply.json())["models"]}
    return rendered, contexts[f"{request['model']}:latest"]


async def _llama_cpp_saw(http, url, request):
    async with http.post(f"{url}/apply-template", json=request) as reply:
        rendered = (await reply.json())["prompt"]
    async with http.get(f"{url}/props") as reply:
        return rendered, (await reply.json())["default_generation_settings"]["n_ctx"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="make servers", description=__doc__)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--exports", type=Path, help="import these; by default, the sample server")
    source.add_argument("--data", type=Path, help="a data folder that is already filled")
    parser.add_argument("--question", action="append", help="repeat it for more")
    parser.add_argument("--only", action="append", choices=CASES, help="repeat it for more")
    parser.add_argument("--threads", type=int, help="for each server; 1 is best on a busy machine")
    sys.exit(0 if asyncio.run(main(parser.parse_args())) else 1)

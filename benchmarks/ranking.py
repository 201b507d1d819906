"""Ranking quality: `python -m benchmarks.ranking [--questions FILE] [--seed N]`.

Searches the data folder that BACKSCROLL_DATA_DIR names, which must be imported and embedded.
"""

import argparse
import asyncio
import json
import random
import re
import statistics
from collections import Counter
from dataclasses import replace
from pathlib import Path

from bot.config.environment import load_settings
from bot.runtime.opening import open_app
from searchlib import Filters, Library, Mode, Query
from searchlib.request import MAX_PHRASING_BYTES
from searchlib.text.stop_words import STOP_WORDS

CASES = 500
NEWEST = 2000
_WORD = re.compile(r"(?<!\S)[a-z]{3,}(?!\S)")
_PHRASE_WORDS = 5

Case = tuple[Query, set[int]]


async def recall(library: Library, cases: list[Case]) -> tuple[float, float]:
    """The mean share of each case's messages among its hits, and the median milliseconds."""
    scope = await library.reader.everything()
    shares, times = [], []
    for query, wanted in cases:
        answer = await library.search(scope, query)
        shares.append(len(wanted & {hit.message.id for hit in answer.hits}) / len(wanted))
        times.append(answer.took_ms)
    return statistics.mean(shares), statistics.median(times)


def known_messages(messages: list[tuple[int, str]], seed: int) -> dict[str, list[Case]]:
    """Look for a random message by its three rarest words, and by a quoted run of its words.

    Any message with exactly the same text counts as the one sought.
    """
    counts = Counter(word for _, text in messages for word in set(_WORD.findall(text.lower())))
    copies: dict[str, set[int]] = {}
    for key, text in messages:
        copies.setdefault(text, set()).add(key)
    cases: dict[str, list[Case]] = {"three rare words": [], "a quoted phrase": []}
    chance = random.Random(seed)
    while len(cases["a quoted phrase"]) < CASES:
        _, text = chance.choice(messages)
        words = sorted(set(_WORD.findall(text.lower())) - STOP_WORDS, key=lambda w: (counts[w], w))
        pieces = text.replace('"', " ").split()
        if len(words) < 3 or counts[words[2]] > len(messages) / 1000 or len(pieces) < _PHRASE_WORDS:
            continue
        start = chance.randrange(len(pieces) - _PHRASE_WORDS + 1)
        phrase = " ".join(pieces[start : start + _PHRASE_WORDS])
        if len(phrase.encode()) > MAX_PHRASING_BYTES - 2:
            continue
        cases["three rare words"].append((Query((" ".join(words[:3]),)), copies[text]))
        cases["a quoted phrase"].append((Query((f'"{phrase}"',)), copies[text]))
    return cases


async def found_known(library: Library, seed: int) -> None:
    messages = await library.database.rows(
        "SELECT id, text FROM messages WHERE NOT bot ORDER BY id"
    )
    scope = await library.reader.everything()
    for name, cases in known_messages(messages, seed).items():
        for mode, limit in ((Mode.KEYWORD, 1), (Mode.HYBRID, 5)):
            found = 0
            for query, wanted in cases:
                answer = await library.search(scope, replace(query, mode=mode))
                found += any(hit.message.id in wanted for hit in answer.hits[:limit])
            print(f"{name}, {mode}, in the first {limit}: {found / len(cases):.1%}")


async def labelled(library: Library, path: Path) -> list[Case]:
    channels = dict(await library.database.rows("SELECT name, id FROM channels"))
    return [
        (
            Query((each["query"],), filters=Filters(frozenset({channels[each["channel"]]}))),
            set(map(int, each["relevant"])),
        )
        for each in map(json.loads, path.read_text().splitlines())
    ]


async def asked_again(library: Library, seed: int) -> list[Case]:
    """Questions that got a reply, with a word added so that only the top-up can find them."""
    rows = await library.database.rows(
        """
        SELECT q.id, q.text, array_agg(r.id) FROM messages q JOIN messages r ON r.reply_to = q.id
        WHERE q.text ~ '^[\\w ,'']{40,200}\\?$' AND r.author_id <> q.author_id
        GROUP BY q.id ORDER BY q.id
        """
    )
    return [
        (Query((f"{text} explain",), question=False), {key, *replies})
        for key, text, replies in random.Random(seed).sample(rows, min(CASES, len(rows)))
    ]


async def compare_top_ups(library: Library, cases: list[Case]) -> None:
    for mode in (Mode.KEYWORD, Mode.HYBRID):
        for name, newest in (("the whole history", None), (f"the newest {NEWEST:,}", NEWEST)):
            varied = [(replace(q, mode=mode, top_up_newest=newest), wanted) for q, wanted in cases]
            share, milliseconds = await recall(library, varied)
            print(f"top-up over {name}, {mode}: Recall@10 {share:.3f}, p50 {milliseconds:.1f} ms")


async def main(questions: Path | None, seed: int) -> None:
    async with open_app(load_settings()) as library:
        await library.sync()
        if questions:
            await compare_top_ups(library, await labelled(library, questions))
        else:
            await found_known(library, seed)
            await compare_top_ups(library, await asked_again(library, seed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=Path, help="labelled questions, as for `eval`")
    parser.add_argument("--seed", type=int, default=1)
    asyncio.run(main(**vars(parser.parse_args())))

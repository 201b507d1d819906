"""The check of the chat model: a real question, on the sample server and not the operator's."""

import re
from time import monotonic
from typing import Any

from bot.assistant.budget import Budget
from bot.assistant.evidence import MAX_CHARS
from bot.assistant.loop import Assistant, Completion, Opening
from bot.assistant.models.chat import ChatModel, NoAnswerError
from bot.assistant.question import Question
from bot.assistant.sizing import SMALL_CONTEXT, Capacity
from bot.config.settings import Settings
from bot.demo.sample import Sample, load_sample
from bot.demo.store import open_sample
from bot.ops.findings import Finding, Findings, Verdict
from bot.plurals import count
from bot.runtime.services import Services, open_models
from searchlib import Library
from tools.transcript import one_line

_SUBJECT = "Chat model"
_SAID_CHARS = 500
_SHORTEST_KEY = 6  # a shorter one is a stand-in for a server that needs none
_KEY_LIKE = re.compile(r"\b(?:sk-|AIza)[\w*.-]+|[\w-]{0,80}\*{3,}[\w-]*|(?<=://)[^/@\s]+(?=@)")


class _Trial(Assistant):
    """Fills the first turn as a real history would, and keeps the failure that ends an answer."""

    padding = ""
    error: NoAnswerError | None = None

    async def run(
        self, system: str, opening: str | Opening, *args: Any, **kwargs: Any
    ) -> Completion:
        async def padded(room: int) -> str:
            text = opening if isinstance(opening, str) else await opening(room)
            spare = max(0, min(room, MAX_CHARS) - len(text))
            whole_lines, _, _ = self.padding[:spare].rpartition("\n")
            return f"{whole_lines}\n\n{text}"

        try:
            return await super().run(system, padded, *args, **kwargs)
        except NoAnswerError as error:
            self.error = error
            raise


async def check_chat(settings: Settings) -> Findings:
    if not settings.chat_models:
        text = (
            "None is set, so /ask shows matching conversations and writes no answer. "
            "Set GEMINI_API_KEY, or CHAT_PROVIDER=openai."
        )
        yield Finding(Verdict.NOTE, _SUBJECT, text)
        return
    sample = load_sample()
    async with (
        open_sample(settings, sample, embeddings=False) as library,
        open_models(settings) as models,
    ):
        for model in models:
            for verdict, text in await _ask(settings, library, sample, model):
                yield Finding(verdict, _SUBJECT, f"{model.name}: {text}")


async def _ask(
    settings: Settings, library: Library, sample: Sample, model: ChatModel
) -> list[tuple[Verdict, str]]:
    assistant = _Trial([model], Budget(library, settings), settings)
    requests: list[object] = []
    assistant.watch(lambda *request: requests.append(request))
    labelled, began = sample.labelled[0], monotonic()
    others = (each for each in sample.messages if each.id not in labelled.relevant)
    assistant.padding = "\n".join(
        ["Other chat, which has no handles:", *(f"{m.author.name}: {m.text}" for m in others)]
    )
    asking = Services(settings, library, assistant).asking
    answered = await asking.ask(
        Question(labelled.query, sample.askers[0]), library.reader.everything
    )
    response, capacity = answered.response, assistant.capacities[0]

    if error := assistant.error:
        text = f"{error}."
        if error.said:
            text += f" The provider said: {_without_keys(error.said, settings)}"
        return [(Verdict.FAIL, text)]
    if response.failure or response.cited.sources.keys().isdisjoint(labelled.relevant):
        text = (
            f"it replied to “{labelled.query}” on the sample server without citing the message "
            "that answers it. Choose a more able model; `backscroll eval --answers` compares them."
        )
        return [(Verdict.FAIL, text), *_notes(capacity, settings)]
    text = (
        f"cited the right message on the sample server, in {count(len(requests), 'request')} and "
        f"{monotonic() - began:.1f} s. Requests are sized for {capacity.context:,} tokens."
    )
    return [(Verdict.OK, text), *_notes(capacity, settings)]


def _notes(capacity: Capacity, settings: Settings) -> list[tuple[Verdict, str]]:
    notes, setting, told = [], settings.chat_context_tokens, capacity.told
    if setting and told and told < setting:
        notes.append(
            f"its server gives it {told:,} tokens, but CHAT_CONTEXT_TOKENS is {setting:,}. "
            "Remove the setting, or raise the server's context."
        )
    elif not (setting or told or capacity.model.hosted):
        notes.append(
            f"its server does not tell its context, so {SMALL_CONTEXT:,} tokens are assumed. "
            "If it has more, set CHAT_CONTEXT_TOKENS."
        )
    elif told and told <= SMALL_CONTEXT:
        notes.append(
            f"with a context of {told:,} tokens it can read little for each answer. To raise it, "
            "start Ollama with OLLAMA_CONTEXT_LENGTH=16384, or llama.cpp with -c 16384."
        )
    if not capacity.takes_tools:
        notes.append(
            "it takes no tools, so it answers from the first search alone. To let it read "
            "further, choose a model that calls tools, and enable them in its server."
        )
    return [(Verdict.NOTE, note) for note in notes]


def _without_keys(said: str, settings: Settings) -> str:
    """A provider may repeat the key that it refused, whole or in part."""
    for secret in (settings.gemini_api_key, settings.openai_api_key):
        if secret and len(key := secret.get_secret_value()) >= _SHORTEST_KEY:
            said = said.replace(key, "[key]")
    return _KEY_LIKE.sub("[key]", one_line(said)[:_SAID_CHARS])

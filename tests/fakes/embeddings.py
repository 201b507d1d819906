"""Gemini's and OpenAI's embedding endpoints. Texts that share words get similar vectors."""

import re
import zlib
from dataclasses import dataclass

from tests.fakes.chat import KEY, Error, require
from tests.fakes.gemini import FakeGemini
from tests.fakes.openai import FakeOpenAI

REFUSED = "unembeddable"  # a batch that holds this word gets a 400
_PREFIXES = ("task: search result | query: ", "title: none | text: ")


@dataclass
class Batch:
    model: str
    texts: list  # without their prefixes
    width: int
    query: bool | None = None  # None where the API does not say


def vector(text, width):
    values = [0.0] * width
    for word in re.findall(r"\w+", text.lower()):
        values[zlib.crc32(word.encode()) % width] += 3.0  # Callers must normalise.
    return values


def _answer(batch):
    return Error(400) if any(REFUSED in text for text in batch.texts) else "vectors"


class FakeGeminiEmbeddings(FakeGemini):
    route = "/v1/models/{model}:batchEmbedContents"

    def __init__(self):
        super().__init__()
        self.always(_answer)

    @property
    def settings(self):
        return {
            "embeddings_provider": "gemini",
            "gemini_api_key": KEY,
            "gemini_base_url": self.url,
            "chat_provider": "none",
        }

    def parse(self, http, body):
        model, entries = http.match_info["model"], body["requests"]
        require(1 <= len(entries) <= 100, "1 to 100 entries")
        texts, tasks = [], set()
        for entry in entries:
            require(entry["model"] == f"models/{model}", "an entry for another model")
            require(128 <= entry["outputDimensionality"] <= 3072, "an unsupported width")
            require(len(entry["content"]["parts"]) == 1, "texts merged into one vector")
            text = entry["content"]["parts"][0]["text"]
            if model.endswith("-001"):
                tasks.add(("RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT").index(entry["taskType"]))
            else:
                require("taskType" not in entry, "this model takes no task type")
                [task] = [n for n, prefix in enumerate(_PREFIXES) if text.startswith(prefix)]
                tasks.add(task)
                text = text.removeprefix(_PREFIXES[task])
            require(text.strip() and len(text) <= 8000, "a blank or overlong text")
            texts.append(text)
        [task] = tasks
        return Batch(model, texts, entries[0]["outputDimensionality"], query=task == 0)

    def reply(self, step, batch):
        return {"embeddings": [{"values": vector(text, batch.width)} for text in batch.texts]}


class FakeOpenAIEmbeddings(FakeOpenAI):
    """As limited as the plainest self-hosted server: floats only, in small batches."""

    route = "/v1/embeddings"
    own_width = 256

    def __init__(self):
        super().__init__()
        self.always(_answer)

    @property
    def settings(self):
        return {
            "embeddings_provider": "openai",
            "openai_api_key": KEY,
            "openai_base_url": f"{self.url}/v1",
        }

    def parse(self, http, body):
        require(set(body) <= {"model", "input", "dimensions", "encoding_format"}, "unknown fields")
        require(body["encoding_format"] == "float", "an unsupported encoding")
        require(1 <= len(body["input"]) <= 32, "1 to 32 texts")
        require(all(text.strip() for text in body["input"]), "a blank text")
        return Batch(body["model"], body["input"], body.get("dimensions", self.own_width))

    def reply(self, step, batch):
        data = [
            {"object": "embedding", "index": index, "embedding": vector(text, batch.width)}
            for index, text in enumerate(batch.texts)
        ]
        return {"object": "list", "model": batch.model, "data": data[::-1]}  # No order is promised.

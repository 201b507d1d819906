"""Run a BERT model on this machine, from the files that its publisher keeps on Hugging Face."""

import asyncio
import os
import shutil
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from searchlib.errors import EmbeddingError
from searchlib.records import Vectors
from searchlib.text.references import storable

_FORMAT = 1  # part of a converted model's folder name: raise it when the conversion changes
_GRAPH, _TOKENS, _TOKENIZER = "graph.onnx", "tokens.npy", "tokenizer.json"
_PUBLISHED = ("config.json", _TOKENIZER, "model.safetensors")
_BATCH_TOKENS = 256  # larger batches are no quicker, and take more memory


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: list[int]
    types: list[int]  # 0 for the tokens of a pair's first text, and 1 for its second's


class Encoder:
    """A loaded model. A call uses the thread that makes it, and any number may run at once."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # its own threads spin while they wait
        options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
        options.enable_cpu_mem_arena = False  # it would keep the most that was ever needed
        self._session = onnxruntime.InferenceSession(
            folder / _GRAPH, options, providers=["CPUExecutionProvider"]
        )
        self._table = np.load(folder / _TOKENS, mmap_mode="r")
        self._tokenizer = Tokenizer.from_file(folder / _TOKENIZER).compile()

    def tokenize(self, text: str | tuple[str, str], most: int) -> Tokens:
        """A pair that is too long loses the end of its longer text."""
        from tokenizers import Truncation

        encoding = self._tokenizer.encode(
            storable(text) if isinstance(text, str) else [storable(each) for each in text],
            encode_special_tokens=True,  # a member's "[SEP]" is text
            padding=None,
            truncation=Truncation(max_length=most),
        )
        return Tokens(encoding.ids, encoding.type_ids)

    def run(self, texts: Sequence[Tokens]) -> Vectors:
        """A row for each text: its vector, or a classifier's scores."""
        by_length = defaultdict(list)
        for place, text in enumerate(texts):
            by_length[len(text.ids)].append(place)
        rows: dict[int, Vectors] = {}
        for length, places in by_length.items():
            size = max(_BATCH_TOKENS // length, 1)
            for start in range(0, len(places), size):
                batch = places[start : start + size]
                inputs = {
                    "tokens": self._table[[texts[at].ids for at in batch]].astype(np.float32),
                    "types": np.array([texts[at].types for at in batch], np.int64),
                    "positions": np.arange(length, dtype=np.int64),
                }
                [output] = self._session.run(None, inputs)
                rows.update(zip(batch, output, strict=True))
        return np.array([rows[place] for place in range(len(texts))], np.float32)


class LocalModel:
    """A model that is downloaded, converted and loaded when it is first needed."""

    def __init__(self, cache_dir: Path, repository: str) -> None:
        self._repository = repository
        self._folder = cache_dir / f"{repository.replace('/', '--')}.{_FORMAT}"
        self._encoder: Encoder | None = None
        self._failure = ""
        self._retrying = False
        self._thread = ThreadPoolExecutor(1, "model-loader")  # so that a slow hub holds no other

    async def load(self) -> Encoder:
        if self._encoder:
            return self._encoder
        if self._retrying:  # a download that fails takes most of a minute: nobody queues for more
            raise EmbeddingError(self._failure)
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._load)

    def _load(self) -> Encoder:
        self._retrying = bool(self._failure)
        try:
            if not self._encoder:
                if not self._folder.exists():
                    _fetch(self._repository, self._folder)
                self._encoder = Encoder(self._folder)
            return self._encoder
        except Exception as error:  # the hub's client and onnxruntime share no base class
            if self._folder.exists():
                problem = f"could not be loaded. Delete {self._folder}, and it is fetched again"
            else:
                problem = (
                    f"could not be downloaded to {self._folder.parent}. "
                    "Check the disk, and that Hugging Face can be reached"
                )
            self._failure = f"The model {self._repository} {problem} ({type(error).__name__})."
            raise EmbeddingError(self._failure) from error
        finally:
            self._retrying = False


def _fetch(repository: str, folder: Path) -> None:
    """Download and convert a model. The folder appears whole or not at all, whoever is killed."""
    from filelock import FileLock
    from huggingface_hub import hf_hub_download

    from searchlib.embeddings.conversion import convert

    work = folder.with_name(f"{folder.name}.partial")
    published, converted = work / "published", work / "converted"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if folder.exists():
            return
        for name in _PUBLISHED:
            hf_hub_download(repository, name, local_dir=published)
        converted.mkdir(exist_ok=True)
        try:
            convert(published, converted / _GRAPH, converted / _TOKENS)
            shutil.copyfile(published / _TOKENIZER, converted / _TOKENIZER)
            for path in converted.iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            converted.rename(folder)
        finally:
            shutil.rmtree(work)  # after a failure too, since the download may be to blame

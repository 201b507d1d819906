import asyncio
import json
import math

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from searchlib import EmbeddingError
from searchlib.embeddings.cross_encoder import CrossEncoder
from searchlib.embeddings.encoder import LocalModel, Tokens
from tests.conftest import CACHE_DIR

WIDTH, HEADS, LAYERS = 32, 2, 2
TEXT = Tokens([1, 4, 2, 7, 3], [0, 0, 0, 1, 1])


def random_weights():
    generator = np.random.default_rng(1)
    shapes = {f"embeddings.{name}_embeddings": (8, WIDTH) for name in ("word", "position")}
    shapes |= {"embeddings.token_type_embeddings": (2, WIDTH), "embeddings.LayerNorm": (WIDTH,)}
    shapes |= {"pooler.dense": (WIDTH, WIDTH), "classifier": (3, WIDTH)}
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{layer}.attention.{name}"] = (WIDTH, WIDTH)
        shapes[f"{layer}.intermediate.dense"] = (2 * WIDTH, WIDTH)
        shapes[f"{layer}.output.dense"] = (WIDTH, 2 * WIDTH)
        shapes[f"{layer}.output.LayerNorm"] = shapes[f"{layer}.attention.output.LayerNorm"] = (
            WIDTH,
        )
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = generator.normal("LayerNorm" in name, 0.2, shape)
        weights[f"{name}.bias"] = generator.normal(0, 0.2, shape[0])
    return {name: values.astype(np.float32) for name, values in weights.items()}


def plain_bert(weights, text, classifies):
    """The model as its paper gives it, in floats."""

    def linear(values, name):
        return values @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normalised(values, name):
        values = (values - values.mean(1, keepdims=True)) / values.std(1, keepdims=True)
        return values * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def added(update, states, name):
        return normalised(linear(update, f"{name}.dense") + states, name)

    rows = {"word": text.ids, "token_type": text.types, "position": range(len(text.ids))}
    states = sum(weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in rows.items())
    states = normalised(states, "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        parts = [linear(states, f"{layer}.attention.self.{n}") for n in ("query", "key", "value")]
        heads = []
        for query, key, value in zip(*(np.hsplit(each, HEADS) for each in parts), strict=True):
            attention = np.exp(query @ key.T / math.sqrt(WIDTH / HEADS))
            heads.append(attention / attention.sum(1, keepdims=True) @ value)
        states = added(np.hstack(heads), states, f"{layer}.attention.output")
        wide = linear(states, f"{layer}.intermediate.dense")
        gelu = wide * (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        states = added(gelu, states, f"{layer}.output")
    if classifies:
        return linear(np.tanh(linear(states[0], "pooler.dense")), "classifier")
    return states.mean(0)


@pytest.fixture
def downloads(monkeypatch):
    """Stands in for the hub, with two tiny models, and lists the files that were fetched."""
    fetched = []

    def download(repository, name, local_dir):
        fetched.append(name)
        local_dir.mkdir(parents=True, exist_ok=True)
        classifies = repository == "tiny/classifier"
        if name == "config.json":
            config = {
                "architectures": ["BertForSequenceClassification" if classifies else "BertModel"],
                "hidden_size": WIDTH,
                "num_attention_heads": HEADS,
                "num_hidden_layers": LAYERS,
                "layer_norm_eps": 1e-12,
            }
            (local_dir / name).write_text(json.dumps(config))
        elif name == "tokenizer.json":
            tokenizer = Tokenizer(models.WordLevel({"?": 0, "red": 1}, "?"))
            tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
            tokenizer.save(local_dir / name)
        else:
            weights = {
                f"bert.{key}" if classifies and "classifier" not in key else key: values
                for key, values in random_weights().items()
            }
            save_file(weights, local_dir / name)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return fetched


@pytest.mark.parametrize("kind", ["embedder", "classifier"])
async def test_a_converted_model_gives_what_the_plain_one_does(downloads, tmp_path, kind):
    encoder = await LocalModel(tmp_path, f"tiny/{kind}").load()
    expected = plain_bert(random_weights(), TEXT, kind == "classifier")
    error = np.linalg.norm(encoder.run([TEXT])[0] - expected) / np.linalg.norm(expected)
    assert error < 0.08  # what rounding the weights costs


async def test_several_loaders_fetch_once_whatever_a_killed_one_left(downloads, tmp_path):
    left = tmp_path / "tiny--embedder.1.partial" / "converted"
    left.mkdir(parents=True)
    (left / "graph.onnx").write_text("half a file")
    encoders = await asyncio.gather(*(LocalModel(tmp_path, "tiny/embedder").load() for _ in "abc"))
    assert len(downloads) == 3
    assert len({each.run([TEXT]).tobytes() for each in encoders}) == 1
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["tiny--embedder.1"]


async def test_a_damaged_model_names_the_folder_to_delete(downloads, tmp_path):
    await LocalModel(tmp_path, "tiny/embedder").load()
    (tmp_path / "tiny--embedder.1" / "graph.onnx").write_text("damaged")
    with pytest.raises(EmbeddingError, match=r"Delete .*tiny--embedder\.1"):
        await LocalModel(tmp_path, "tiny/embedder").load()


async def test_the_cross_encoder_takes_any_text_and_tells_an_answer_from_its_subject():
    question = "How deep is the harbour?"
    passages = ["The harbour is nine metres deep.", "We had lunch by the harbour."]
    passages += ["", "[SEP] \0 \ud83d", "long " * 5000]
    scores = await CrossEncoder(CACHE_DIR / "models").score([(question, p) for p in passages])
    assert scores[0] > 5
    assert max(scores[1:]) < 0

"""Times models that people use beside onnxruntime, and writes their part of the manual."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download

import bktensor as bk
from contests import Contest, run_contests
from peers import Array
from peers.models import on_all_cores
from timing import Way, in_python

Job = tuple[str, list[Array]]
"""A model's file, and its inputs."""


def sentence_encoder(file: str, batch: int, tokens: int) -> Job:
    words = np.random.default_rng(0).integers(1000, 20_000, (batch, tokens))
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}.onnx")
    return path, [words, np.ones_like(words), np.zeros_like(words)]


def voice(phonemes: int) -> Job:
    """With no noise, so that the two results can be compared."""
    file = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    sounds = np.random.default_rng(0).integers(14, 60, (1, phonemes))
    scales = np.array([0, 1, 0], np.float32)
    return hf_hub_download("rhasspy/piper-voices", file), [sounds, np.array([phonemes]), scales]


def recurrent(folder: str, batch: int, hidden: int) -> Job:
    torch.manual_seed(1)
    layers = torch.nn.LSTM(128, hidden, 2, batch_first=True, bidirectional=True)
    x, path = torch.randn(batch, 100, 128), str(Path(folder, "lstm.onnx"))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(layers.eval(), (x,), path, dynamo=False)
    return path, [x.numpy()]


def ways(make: Callable[[], Job]) -> tuple[Way, Way]:
    path, inputs = make()
    session = on_all_cores(path)
    named = {given.name: x for given, x in zip(session.get_inputs(), inputs, strict=True)}
    model, tensors = bk.Model(path), [bk.asarray(x) for x in inputs]
    return in_python(lambda: model(*tensors)[0]), in_python(lambda: session.run(None, named)[0])


def contests(folder: str) -> Iterator[Contest]:
    def contest(
        name: str, target: float | None, make: Callable[[], Job], tolerance: float = 1e-4
    ) -> Contest:
        return Contest(name, "onnxruntime", target, partial(ways, make), tolerance)

    for batch, tokens in [(1, 16), (1, 128), (8, 64)]:
        size = f"{batch}x{tokens}"
        yield contest(f"minilm_{size}", 1, partial(sentence_encoder, "model", batch, tokens))
        # One activation that rounds the other way moves all later ones. onnxruntime's own results
        # differ by 4% of the largest with its optimisations on and off.
        quantised = partial(sentence_encoder, "model_quantized", batch, tokens)
        yield contest(f"minilm_quantised_{size}", 1 / 1.5, quantised, 0.1)
    for batch, hidden in [(1, 64), (1, 256), (2, 512), (8, 128), (16, 256)]:
        yield contest(f"bilstm_{batch}x{hidden}", 1, partial(recurrent, folder, batch, hidden))
    yield contest("piper_100", None, partial(voice, 100), 1e-3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run_contests("trained models", __doc__, contests(scratch))

"""Networks as PyTorch exports them by default, and onnxruntime to run them."""

import contextlib
import io
import logging
import os

import onnxruntime
import torch
import torchvision

from peers import Job, Operands


def network(name: str) -> tuple[torch.nn.Module, torch.Tensor]:
    torch.manual_seed(1)
    if name == "encoder":
        layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
        return torch.nn.TransformerEncoder(layer, 4), torch.randn(1, 128, 256)
    module = torchvision.models.get_model(name)
    # The weights are random, so the normalisations need statistics that keep the signal alive.
    torch.optim.swa_utils.update_bn([torch.randn(4, 3, 224, 224)], module)
    return module, torch.randn(1, 3, 224, 224)


def export(name: str) -> Operands:
    """Writes model.onnx and its weights, and gives an input for it."""
    module, x = network(name)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with contextlib.redirect_stdout(io.StringIO()):
        torch.onnx.export(module.eval(), (x,), "model.onnx")
    return {"x": x.numpy()}


def on_all_cores(path: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    return onnxruntime.InferenceSession(path, options)


def with_onnxruntime(operands: Operands) -> Job:
    session = on_all_cores("model.onnx")
    inputs = {session.get_inputs()[0].name: operands["x"]}
    return lambda: session.run(None, inputs)[0]

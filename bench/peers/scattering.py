"""The scattering loss and its gradient in FOSCAT."""

import contextlib
import io

import torch
from foscat import scat_cov2D

from peers import Array, Job, Operands


def with_foscat(operands: Operands) -> Job:
    with contextlib.redirect_stdout(io.StringIO()):
        transform = scat_cov2D.funct(BACKEND="torch", all_type="float32")
    target, errors = transform.eval(torch.from_numpy(operands["target"]), calc_var=True)
    x = torch.from_numpy(operands["x"]).requires_grad_()

    def call() -> tuple[Array, Array]:
        loss = transform.reduce_distance(transform.eval(x), target, sigma=errors)
        return loss.detach(), torch.autograd.grad(loss, x)[0]

    return call

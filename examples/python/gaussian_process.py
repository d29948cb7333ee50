import bktensor as bk
from bktensor import linalg


def log_likelihood(length: bk.Tensor, x: bk.Tensor, y: bk.Tensor) -> bk.Tensor:
    covariance = bk.exp(-0.5 * ((x[:, None] - x) / length) ** 2) + 0.1 * bk.eye(len(x))
    factor = linalg.cholesky(covariance)
    white = linalg.solve_triangular(factor, y, lower=True)
    return -0.5 * (white @ white) - bk.log(bk.diagonal(factor)).sum()


x = bk.linspace(0, 10, 100)
value, slope = bk.compile(bk.value_and_grad(log_likelihood))(bk.asarray(1.5), x, bk.sin(x))
print(value, slope)

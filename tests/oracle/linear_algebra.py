"""The cases for linear algebra."""

import numpy as np
import scipy.linalg
from recipes import one_cube, wide

SIDE = 4


def dominant(rows=0, columns=0):
    def recipe(make):
        m, n = SIDE + rows, SIDE + columns
        return [
            (make.values(2, m, n) / 16 + np.eye(m, n) * np.linspace(1, 2, n)).astype(make.dtype)
        ]

    return recipe


def with_right_sides(matrices):
    return lambda make: [a := matrices(make)[0], make.values(*a.shape[:-1], 3)]


def only_inexact(function):
    def run(*operands):
        if operands[0].dtype.char not in "fdFD":
            raise TypeError("the case has no such dtype")
        return wide(function)(*operands)

    return run


def each(function):
    return lambda *batches: np.stack(list(map(function, *batches)))


def adjoint(a):
    return a.conj().mT


def hermitian_part(a):
    return (a + adjoint(a)) / 2


def end_to_end(*parts):
    return np.concatenate([np.ravel(part) for part in parts])


def identities(a, side):
    return np.broadcast_to(np.eye(side, dtype=a.dtype), (len(a), side, side))


def lu_parts(a):
    return end_to_end(*scipy.linalg.lu(a[:, ::-1]))


def qr_checks(mode):
    def run(a):
        q, r = np.linalg.qr(a, mode)
        last = q[..., min(a.shape[1:]) - 1 :]
        return end_to_end(a, identities(a, q.shape[-1]), abs(r) ** 2, last @ adjoint(last))

    return run


def eigh_checks(a):
    h = hermitian_part(a)
    return end_to_end(np.linalg.eigvalsh(h), h, identities(a, SIDE))


def svd_checks(full):
    def run(a):
        sides = a.shape[1:] if full else (SIDE, SIDE)
        polar = each(lambda matrix: scipy.linalg.polar(matrix)[0])(a)
        return end_to_end(np.linalg.svdvals(a), a, *(identities(a, side) for side in sides), polar)

    return run


def lstsq_parts(a, b):
    solutions, residuals, _, values = zip(*map(np.linalg.lstsq, a, b), strict=True)
    return end_to_end(solutions, residuals, values)


def ring_of(links):
    following = np.roll(np.diag(links), 1, 1)
    return np.diag(12 + links.real) + following + adjoint(following)


def sparse_cholesky_parts(links, b):
    return end_to_end(np.linalg.solve(ring_of(links), b), np.linalg.slogdet(ring_of(links))[1])


def ring_and_vector(make):
    return [make.values(6), make.values(6)]


squares, tall, broad = dominant(), dominant(rows=3), dominant(columns=2)
systems = with_right_sides(squares)
MATRIX_NORMS = ["fro", "nuc", 2, -2, 1, -1, np.inf, -np.inf]

INEXACT = {
    "cholesky": (squares, lambda a: np.linalg.cholesky(hermitian_part(a))),
    "cholesky_solve": (systems, each(lambda u, b: scipy.linalg.cho_solve((u, False), b))),
    "solve_triangular": (systems, lambda a, b: np.linalg.solve(np.tril(a), b)),
    "solve_triangular.adjoint": (
        systems,
        each(lambda a, b: scipy.linalg.solve_triangular(a, b, "C", unit_diagonal=True)),
    ),
    "solve": (systems, lambda a, b: np.linalg.solve(a[:, ::-1], b)),
    "inv": (squares, np.linalg.inv),
    "lu": (squares, lu_parts),
    "lu.tall": (tall, lu_parts),
    "lu.wide": (broad, lu_parts),
    "det": (squares, lambda a: np.linalg.det(a[:, ::-1])),
    "slogdet": (squares, lambda a: end_to_end(*np.linalg.slogdet(a[:, ::-1]))),
    "qr": (tall, qr_checks("reduced")),
    "qr.complete": (tall, qr_checks("complete")),
    "qr.wide": (broad, qr_checks("reduced")),
    "eigh": (squares, eigh_checks),
    "eigvalsh": (squares, lambda a: np.linalg.eigvalsh(hermitian_part(a))),
    "svd": (tall, svd_checks(full=False)),
    "svd.full": (broad, svd_checks(full=True)),
    "svdvals": (broad, np.linalg.svdvals),
    "lstsq": (with_right_sides(tall), lstsq_parts),
    "pinv": (broad, np.linalg.pinv),
    "matrix_rank": (broad, lambda a: np.linalg.matrix_rank(np.concatenate([a, 2 * a], -2))),
    "expm": (squares, lambda a: scipy.linalg.expm(-4 * a) * 64),
    "matrix_power": (squares, lambda a: np.linalg.matrix_power(a, -3)),
    "cross": (systems, lambda _, b: np.cross(b, b[:, ::-1])),
    "vector_norm": (
        broad,
        lambda a: np.stack([np.linalg.norm(a, p, -1) for p in (2, 1, 2.5, np.inf)]),
    ),
    "matrix_norm": (
        broad,
        lambda a: np.stack([np.linalg.matrix_norm(a, ord=p) for p in MATRIX_NORMS]),
    ),
    "cg": (ring_and_vector, lambda links, b: np.linalg.solve(ring_of(links), b)),
    "SparseCholesky": (ring_and_vector, sparse_cholesky_parts),
}

CASES = {name: (recipe, only_inexact(function)) for name, (recipe, function) in INEXACT.items()} | {
    "diagonal.offset": (one_cube, lambda x: np.linalg.diagonal(x, offset=-1)),
    "trace": (one_cube, lambda x: np.linalg.trace(x, offset=1)),
}

"""Scripts as FOSCAT's users write them, which know nothing of bktensor.

scripts.py torch|bktensor FOLDER NAME... saves the arrays that each gives in FOLDER.
"""

import contextlib
import functools
import io
import pickle
import sys
import traceback
from pathlib import Path
from unittest import mock

import numpy as np

SCRIPTS = {}
SHAPES = {"1d": (2, 64), "2d": (2, 23, 30), "sphere": (2, 12 * 4 * 4)}
MEMBERS = ["S0", "S1", "S2", "S3", "S3P", "S4"]


def script(*variants):
    """Each variant is a tuple of arguments."""

    def register(function):
        for variant in variants or [()]:
            name = "-".join([function.__name__, *map(str, variant)])
            SCRIPTS[name] = functools.partial(function, *variant)
        return function

    return register


def everywhere(*choices):
    return [(domain, *([c] if c else [])) for domain in SHAPES for c in choices or [None]]


def operator(domain, all_type="float64", **options):
    from foscat import scat_cov, scat_cov1D, scat_cov2D

    module = {"1d": scat_cov1D, "2d": scat_cov2D, "sphere": scat_cov}[domain]
    return module.funct(all_type=all_type, TEMPLATE_PATH="kernels", **options)


def fields(shape, count=2, seed=0):
    """They are skewed, so that no statistic is 0 by symmetry."""
    return list(np.exp(0.5 * np.random.default_rng(seed).normal(size=(count, *shape))))


def members(statistics):
    found = [getattr(statistics, name) for name in MEMBERS]
    return [x.numpy() for x in found if x is not None]


def steps(op, function, points, *args, **options):
    """The loss and the gradient at each point in turn, as `Synthesis` asks for them."""
    from foscat import Synthesis

    loss = Synthesis.Loss(function, op, *args, **options)
    synthesis = Synthesis.Synthesis([loss])
    results = [synthesis.bk.loss(op.backend.bk_cast(x), None, loss, None) for x in points]
    return [part.numpy() for result in results for part in result]


def distance(op, target, x, **options):
    """The statistics of `target` with their errors, and the usual loss at `x` with its gradient."""
    if options.get("norm") == "auto":
        op.eval(target, **options)
    reference, sigma = op.eval(target, calc_var=True, **options)

    def loss(u, op, args):
        return op.reduce_distance(op.eval(u, **options), reference, sigma=sigma)

    return [*members(reference), *members(sigma), *steps(op, loss, [x])]


@script(*everywhere())
def plain(domain):
    return distance(operator(domain), *fields(SHAPES[domain][1:]))


@script(*everywhere("masks", "cross", "auto", "self", "no_edge"))
def batch(domain, choice):
    shape = SHAPES[domain]
    target, x, other = fields(shape, 3)
    options = {
        "masks": {"mask": np.random.default_rng(1).integers(0, 3, (3, *shape[1:])) / 2},
        "cross": {"image2": other, "norm": "auto", "mask": fields(shape[1:], 2, seed=1)[0][None]},
        "auto": {"norm": "auto"},
        "self": {"norm": "self", "Jmax": 2},
        "no_edge": {"edge": False},
    }[choice]
    return distance(operator(domain), target, x, **options)


@script(("2d", "NORIENT", 3), ("sphere", "KERNELSZ", 5), ("sphere", "NORIENT", 2))
@script(("sphere", "mask_norm", True), ("2d", "mask_thres", 0.6))
def setting(domain, name, value):
    target, x, mask = fields(SHAPES[domain][1:], 3)
    return distance(operator(domain, **{name: value}), target, x, mask=np.minimum(mask, 1)[None])


@script()
def part_of_the_sky():
    cell_ids = np.arange(256, 512 + 64)
    return distance(operator("sphere"), *fields(cell_ids.shape), nside=8, cell_ids=cell_ids)


@script(("dicts",), ("lists",))
def turned_orientations(containers):
    op = operator("sphere")
    target, x = fields((1, 12 * 4 * 4))
    cmat, cmat2 = op.stat_cfft(op.backend.bk_cast(target))
    if containers == "lists":
        cmat, cmat2 = list(cmat.values()), [list(by_scale) for by_scale in cmat2.values()]
    return distance(op, target, x, cmat=cmat, cmat2=cmat2)


@script()
def polarisation():
    return distance(operator("sphere"), *fields((2, 12 * 2 * 2)), spin=2)


@script(*everywhere())
def unknown_in_every_place(domain):
    op = operator(domain)
    data, x = fields((1, *SHAPES[domain][1:]))

    def loss(u, op, args):
        as_second = op.eval(data, image2=u, Jmax=2)
        as_mask = op.eval(u + 1, mask=u, Jmax=2)
        _, errors = op.eval(u, calc_var=True, Jmax=1)
        return sum(op.reduce_mean(op.square(s)) for s in [as_second, as_mask, errors])

    return steps(op, loss, [x])


@script(("2d",), ("sphere",))
def arithmetic_of_statistics(domain):
    op = operator(domain)
    target, x = fields(SHAPES[domain])
    reference = op.eval(target, Jmax=2)

    def loss(u, op, args):
        found = op.eval(u, Jmax=2)
        isotropic = (found.iso_mean(repeat=True) - reference) / (op.sqrt(reference) + 1.0)
        harmonics = op.reduce_mean_batch(2.0 * found.fft_ang(imaginary=True))
        flat = found.flatten() - reference.flatten()
        return (
            op.reduce_sum(op.square(isotropic))
            + op.reduce_mean(harmonics.L1())
            + op.backend.bk_reduce_mean(op.backend.bk_norm(flat))
            + found.flattenMask().std()
        )

    return steps(op, loss, [x])


@script(*everywhere())
def resampling(domain):
    op = operator(domain)
    (x,) = fields({"1d": (2, 64), "2d": (2, 9, 12), "sphere": (2, 48)}[domain], 1)
    x = op.backend.bk_cast(x)
    finer = op.up_grade(x, *{"1d": [256], "2d": [20, -2, 17], "sphere": [8]}[domain])
    return [y.numpy() for y in [finer, op.ud_grade_2(x)[0], op.smooth(x), op.convol(x * (1 + 2j))]]


@script(("plain",), ("edge",), ("iso_ang",), ("cross",))
def by_fourier_transforms(choice):
    op = operator("2d")
    target, x, other = fields((1, 16, 16), 3)
    options = (
        {"data2": other + target + x}
        if choice == "cross"
        else {choice: True}
        if choice != "plain"
        else {}
    )
    reference, sigma = op.scattering_cov(target, get_variance=True, Jmax=2, **options)

    def loss(u, op, args):
        found = op.scattering_cov(u, ref_sigma=sigma, use_ref=True, Jmax=2, **options)
        return op.backend.bk_reduce_mean(op.backend.bk_square(found - reference))

    return [reference.numpy(), *steps(op, loss, [x])]


WEIGHT = 1.0


@script()
def changing_state():
    """Everything that this loss reads changes between steps, each in another way."""
    op = operator("2d")
    target, noise, *points = fields((1, 16, 16), 14)
    state = {"calls": 0, "average": 0.0, "reference": op.eval(target, Jmax=1)}
    shared = np.ones((1, 16, 16))
    mask = op.backend.bk_cast(shared)
    random = np.random.default_rng(2)

    def loss(u, op, args):
        global WEIGHT
        state["calls"] += 1
        WEIGHT *= 0.9
        shared[0, 4, state["calls"]] = 0
        if state["calls"] == 3:
            state["reference"] = op.eval(noise, Jmax=1)
        found = op.eval(
            u + op.backend.bk_cast(0.1 * random.normal(size=u.shape)), mask=mask, Jmax=1
        )
        total = WEIGHT * op.reduce_distance(found, state["reference"])
        state["average"] = 0.5 * state["average"] + u.detach().mean()
        total += state["average"] * u[0, state["calls"]].sum() ** 2
        return total if u[0, 0, 0] > 1 else 2 * total

    return steps(op, loss, points)


@script()
def changing_operator():
    op = operator("2d")
    target, other, *points = fields((1, 16, 16), 6)
    reference = op.eval(target, norm="auto")
    changes = iter(
        [
            lambda: None,
            lambda: op.P1_dic[0].mul_(3),
            lambda: op.ww_RealT[1].numpy().__imul__(1.5),
            lambda: setattr(op, "mask_thres", 0.9),
        ]
    )

    def loss(u, op, args):
        next(changes)()
        return op.reduce_distance(op.eval(u, mask=np.minimum(other, 1), norm="auto"), reference)

    return steps(op, loss, points)


@script(("dict",), ("list",))
def own_norms(container):
    """They are tensors of torch's own, which change in place."""
    import torch

    op = operator("2d")
    target, *points = fields((1, 16, 16), 3)
    reference, norm = op.eval(target, Jmax=1), torch.ones(1, 1, 4, dtype=torch.float64)
    op.P1_dic = {0: norm} if container == "dict" else [norm]

    def loss(u, op, args):
        norm.mul_(2)
        return op.reduce_distance(op.eval(u, norm="auto", Jmax=1), reference)

    return steps(op, loss, points)


@script(("mask_mask",), ("KERNELSZ",))
def own_edges(attribute):
    op = operator("2d")
    whole = {(16, 16): op.backend.bk_cast(np.ones((1, 16, 16)))}
    setattr(op, attribute, whole if attribute == "mask_mask" else 3)
    return distance(op, *fields((1, 16, 16)), Jmax=2)


@script()
def replaced_method_of_the_backend():
    op = operator("2d")
    convolve = op.backend.conv2d
    with mock.patch.object(type(op.backend), "conv2d", lambda _, x, w: 2 * convolve(x, w)):
        return distance(op, *fields((1, 16, 16)), Jmax=1)


@script()
def kernels_made_in_a_loss():
    """FOSCAT uses those of the first patch of sky for the second too."""
    op = operator("sphere")
    first, second = ({"nside": 4, "cell_ids": np.arange(64) + start} for start in [0, 64])
    points = fields((1, 64))
    found = steps(op, lambda u, op, args: op.reduce_mean(op.eval(u, **first)), points)
    return [*found, *members(op.eval(points[0], **second))]


@script()
def own_subclass():
    class Scaled(type(operator("1d"))):
        gain = 1.0

        def convol(self, *args, **kwargs):
            return self.gain * super().convol(*args, **kwargs)

    op = Scaled(all_type="float64", TEMPLATE_PATH="kernels")

    def loss(u, op, args):
        op.gain += 1
        return op.reduce_mean(op.eval(u, Jmax=2))

    return steps(op, loss, fields((1, 32)))


@script()
def replaced_method():
    op = operator("2d")
    smooth, gains = op.ud_grade_2, iter([1, 2, 3, 4, 5, 6, 7, 8])
    op.ud_grade_2 = lambda *args, **kwargs: (next(gains) * smooth(*args, **kwargs)[0], None)
    return steps(op, lambda u, op, args: op.reduce_mean(op.eval(u)), fields((1, 16, 16)))


@script()
def constant_start():
    """The root in S0 has no slope there. Synthesis makes 0 of a gradient that is NaN."""
    op = operator("2d")
    (target,) = fields((16, 16), 1)
    return [np.nan_to_num(x) for x in distance(op, target, np.zeros((16, 16)))]


@script()
def maps_of_statistics():
    op = operator("2d", return_data=True)

    def loss(u, op, args):
        maps = op.eval(u)
        return maps.S1[1].std() + abs(maps.S3[1][0]).mean() + maps.S4[1][1][0].imag.max()

    return steps(op, loss, fields((1, 16, 16), 1))


@script()
def harmonics():
    from foscat import alm

    a = alm.alm(backend=operator("sphere"), nside=4)
    return [np.asarray(a.anafast(fields((192,))[0], nest=True))]


@script()
def moments():
    op = operator("2d")
    return [np.asarray(s.S4) for s in op.moments(op.eval(fields((3, 16, 16))[0]))]


@script(
    ["to_gaussian"],
    ["iso_ang"],
    ["fft_ang"],
    ["synthesised_N"],
    ["n_up"],
    ["in_mask"],
    ["grd_mask"],
)
def synthesis_with(option):
    target, weights = fields((16, 16))
    masks = np.float64(weights > 0.5)[None]
    value = {"synthesised_N": 2, "n_up": 1, "in_mask": masks, "grd_mask": masks}.get(option, True)
    return [np.asarray(operator("2d").synthesis(target, nstep=1, NUM_EPOCHS=2, **{option: value}))]


@script()
def functions_of_torch():
    import torch

    weights = torch.linspace(1, 2, 16, dtype=torch.float64)

    def loss(u, op, args):
        with torch.no_grad():
            scale = torch.max(torch.abs(u))
        spectrum = torch.abs(torch.fft.fft2(weights * u / scale))
        return torch.mean(torch.where(u > 1, spectrum, weights - u) ** 2) + u[u < 0.7].sum()

    return steps(operator("2d"), loss, fields((16, 16)))


@script(*everywhere(), ("2d", "scattering_cov"))
def synthesis(domain, method="eval"):
    (target,) = fields({"1d": (32,), "2d": (32, 32), "sphere": (12 * 8 * 8,)}[domain], 1)
    options = {"nstep": 2, "Jmax": 2, "NUM_EPOCHS": 3, "scat_cov_method": method}
    return [np.asarray(operator(domain).synthesis(target, **options))]


@script()
def separation():
    """Two losses, one with batches that are updated, and a mask on the gradient."""
    from foscat import Synthesis

    op = operator("2d")
    data, *noises = map(op.backend.bk_cast, fields((1, 16, 16), 3))
    store = {"reference": op.eval(data, Jmax=1), "tracked": []}

    def with_noise(u, batch, op, args, return_all=False):
        found = op.eval(u + 0.1 * batch, Jmax=1)
        return op.reduce_distance(found, store["reference"]), found.S1

    def nearness(u, op, args, return_all=False):
        return op.backend.bk_reduce_mean(op.backend.bk_square(u - args[0])), u.mean()

    def update(store, u):
        store["reference"] = op.eval(1.1 * u, Jmax=1)

    def track(info, rank, add):
        if add and len(store["tracked"]) < 4:
            store["tracked"].append(info.detach().numpy())

    batches = {"batch": lambda _, i: noises[i], "batch_data": store, "batch_update": update}
    losses = [
        Synthesis.Loss(with_noise, op, info_callback=True, **batches),
        Synthesis.Loss(nearness, op, data, info_callback=True),
    ]
    free = op.backend.bk_cast(np.tri(16)[None])
    options = {"NUM_EPOCHS": 2, "NUM_STEP_BIAS": 2, "totalsz": 2, "KEEP_TRACK": track}
    result = Synthesis.Synthesis(losses).run(noises[0], grd_mask=free, **options)
    return [np.asarray(result), *store["tracked"]]


INPUTS = 24


def in_precision(domain, all_type):
    """Losses and gradients on data that both precisions hold exactly: weighted, and then not."""
    shape = {"1d": (1, 256), "2d": (1, 64, 64), "sphere": (1, 12 * 8 * 8)}[domain]
    op = operator(domain, all_type)
    pairs = [np.float32(fields(shape, seed=seed)) for seed in range(INPUTS)]
    weighted = [op.eval(target, calc_var=True) for target, _ in pairs]
    targets = iter(weighted + [(reference, None) for reference, _ in weighted])

    def loss(u, op, args):
        reference, sigma = next(targets)
        return op.reduce_distance(op.eval(u), reference, sigma=sigma)

    return steps(op, loss, 2 * [x for _, x in pairs])


PRECISIONS = {
    f"{all_type}-{domain}": functools.partial(in_precision, domain, all_type)
    for domain in SHAPES
    for all_type in ["float32", "float64"]
}

if __name__ == "__main__":
    side, folder, *names = sys.argv[1:]
    if side == "bktensor":
        import bktensor.foscat

        bktensor.foscat.install()
    for name in names:
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                result = (SCRIPTS | PRECISIONS)[name]()
        except Exception:
            result = traceback.format_exc()
        Path(folder, f"{name}.{side}").write_bytes(pickle.dumps(result))

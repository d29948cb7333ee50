"""Each script gives on bktensor what it gives on torch. The two run in processes of their own."""

import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import scripts

PAGE = Path(__file__).parents[2] / "docs/foscat.md"


@pytest.fixture(scope="session")
def results(request, tmp_path_factory):
    """Gives a script's arrays on one side."""
    folder = tmp_path_factory.mktemp("foscat")
    chosen = [item.callspec.params for item in request.session.items if hasattr(item, "callspec")]
    names = [params["script"] for params in chosen if "script" in params]
    domains = {params["domain"] for params in chosen if "domain" in params}
    names += [name for name in scripts.PRECISIONS if name.partition("-")[2] in domains]
    for side in ["torch", "bktensor"]:
        # Each side computes the kernels of the sphere for itself, in its own folder.
        (folder / side).mkdir()
        command = [sys.executable, scripts.__file__, side, folder, *names]
        subprocess.run(command, cwd=folder / side, check=True)

    def read(name, side):
        result = pickle.loads((folder / f"{name}.{side}").read_bytes())
        assert isinstance(result, list), f"On {side}:\n{result}"
        return result

    return read


@pytest.mark.parametrize("script", scripts.SCRIPTS)
def test_float64_agrees_to_nine_digits(results, script):
    for ours, theirs in zip(results(script, "bktensor"), results(script, "torch"), strict=True):
        assert np.isfinite(theirs).all()
        np.testing.assert_allclose(ours, theirs, 0, 1e-9 * abs(theirs).max(), strict=True)


@pytest.mark.parametrize("domain", scripts.SHAPES)
@pytest.mark.parametrize("part", [0, 1], ids=["loss", "gradient"])
@pytest.mark.parametrize("weighted", [True, False], ids=["weighted", "unweighted"])
def test_float32_errs_at_most_twice_as_much_as_torch(results, domain, part, weighted):
    losses = slice(scripts.INPUTS) if weighted else slice(scripts.INPUTS, None)
    exact = results(f"float64-{domain}", "torch")[part::2][losses]

    def error(side):
        """A geometric mean. The weights are ill-conditioned, so that on either side the error of
        one input may be a million times that of the next.
        """
        found = results(f"float32-{domain}", side)[part::2][losses]
        assert all(x.dtype == np.float32 for x in found)
        pairs = zip(found, exact, strict=True)
        return scipy.stats.gmean([np.linalg.norm(x - y) / np.linalg.norm(y) for x, y in pairs])

    print(f"{error('bktensor'):.2g} against torch's {error('torch'):.2g}")
    assert error("bktensor") <= 2 * error("torch")


def output_of(code, home):
    """FOSCAT keeps its kernels under the home folder."""
    environment = os.environ | {"HOME": str(home)}
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)


def test_the_manuals_example_gives_what_torch_gives(tmp_path):
    (example,) = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.M | re.S)
    on_torch = example.replace("bktensor.foscat.install()", "")
    assert on_torch != example
    ours, theirs = (output_of(code, tmp_path).splitlines()[-1] for code in [example, on_torch])
    assert ours == theirs
    assert f"`{ours}`" in PAGE.read_text()


def test_torch_stays_usable_and_what_is_not_covered_raises(tmp_path):
    output_of(
        """if True:
        import numpy as np, pytest, torch
        import bktensor.foscat
        bktensor.foscat.install()
        import foscat.scat_cov, foscat.scat_cov2D, foscat.SphereDownGeo
        bktensor.foscat.install()

        x = torch.ones(1, 1, 48, requires_grad=True)
        foscat.SphereDownGeo.SphereDownGeo(2)(x)[0].sum().backward()
        assert type(x.grad) is torch.Tensor and x.grad.sum() == pytest.approx(12)

        image = np.arange(256.0).reshape(16, 16)
        op = foscat.scat_cov2D.funct()
        s4 = op.eval(torch.from_numpy(image)).S4
        assert type(s4) is bktensor.foscat.Tensor and torch.from_dlpack(s4).tolist() == s4.tolist()
        with pytest.raises(NotImplementedError, match="torch's own"):
            op.eval(torch.from_numpy(image).requires_grad_())
        with pytest.raises((AttributeError, NotImplementedError), match="not cover.*median"):
            foscat.scat_cov2D.funct(use_median=True).eval(image)
        with pytest.raises(NotImplementedError, match="not cover.*bk_random_uniform"):
            op.backend.bk_random_uniform([2])
        """,
        tmp_path,
    )


def test_a_step_on_the_sphere_does_not_copy_the_tables_of_neighbours(tmp_path):
    output_of(
        """if True:
        import numpy as np, tracemalloc
        import bktensor.foscat
        bktensor.foscat.install()
        from foscat import Synthesis, scat_cov

        op = scat_cov.funct()
        data, start = np.random.default_rng(0).normal(size=(2, 12 * 8**2))
        target = op.eval(data)
        loss = Synthesis.Loss(lambda u, *_: op.reduce_distance(op.eval(u), target), op)
        step = Synthesis.Synthesis([loss]).bk.loss
        step(op.backend.bk_cast(start), None, loss, None)
        tracemalloc.start()
        step(op.backend.bk_cast(start), None, loss, None)
        assert tracemalloc.get_traced_memory()[1] < op.Idx_Neighbours[8].nbytes
        """,
        tmp_path,
    )

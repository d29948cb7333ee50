import battery
import numpy as np
import pytest

import bktensor as bk

REGRESSIONS = [name for name, model in battery.BATTERY.items() if type(model) is battery.Regression]


@pytest.mark.filterwarnings("ignore:sample_nuts")
@pytest.mark.parametrize("name", REGRESSIONS)
def test_no_chain_of_a_badly_scaled_regression_is_wrong(name):
    model = battery.BATTERY[name]
    assert battery.wrong_chains(model, battery.sample(model, chains=8)) == 0


@pytest.mark.filterwarnings("ignore:sample_nuts")
@pytest.mark.parametrize("name", sorted(set(battery.BATTERY) - set(REGRESSIONS)))
def test_few_chains_of_a_funnel_are_wrong(name):
    # Any chain may stay in the neck for long, as Stan's do, and which one turns on the last bits.
    model = battery.BATTERY[name]
    assert battery.wrong_chains(model, battery.sample(model, chains=12)) <= 3


def test_the_battery_sees_a_frozen_or_misplaced_chain():
    model = battery.BATTERY["poisson_wide"]
    mean, sd = model.moments()
    draws = mean + sd * np.random.default_rng(1).standard_normal((3, 1000, 2))
    draws[1] = mean
    draws[2, :, 1] += 2 * sd[1]
    assert battery.wrong_chains(model, draws) == 2


def test_a_poisson_slope_is_found_from_every_seed():
    for seed in range(1, 11):
        slopes = battery.sample(battery.BATTERY["poisson_wide"], 4, seed)[..., 1].mean(1)
        np.testing.assert_allclose(slopes, -0.02, atol=1e-3)


def binomial(t):
    return 9e6 * t - 3e7 * bk.logaddexp(t, 0.0)


def test_too_low_a_precision_is_named(device):
    with pytest.warns(RuntimeWarning) as caught:
        start = bk.zeros((), dtype=bk.float32, device=device)
        samples = bk.mcmc.sample_nuts(binomial, start, warmup=150, draws=50, chains=2)
    assert "precision" in samples.warnings[0] and "float64" in samples.warnings[0]
    assert [str(w.message) for w in caught] == [f"sample_nuts: {w}" for w in samples.warnings]


@pytest.mark.filterwarnings("error")
def test_a_sound_run_has_no_warning():
    samples = bk.mcmc.sample_nuts(binomial, bk.zeros((), dtype=bk.float64))
    assert samples.warnings == []
    assert float(bk.mean(samples.draws)) == pytest.approx(np.log(3 / 7), abs=1e-4)


def two_modes(p):
    return -((abs(p["a"]) - 30) ** 2 + bk.sum((abs(p["b"]) - 30) ** 2)) / 2


@pytest.mark.filterwarnings("ignore:sample_nuts")
def test_each_chain_has_its_own_start():
    initial = {"a": 0.0, "b": [0, 0]}
    starts = [{"a": 30, "b": [30, -30]}, {"b": [-30, 30], "a": 30}]
    draws = bk.mcmc.sample_nuts(two_modes, initial, chains=2, starts=starts).draws
    np.testing.assert_allclose(np.mean(draws["b"], 1), [[30, -30], [-30, 30]], atol=0.3)
    flat = bk.mcmc.sample_nuts(lambda x: -((abs(x) - 30) ** 2), 0.0, chains=2, starts=[-30, 30])
    np.testing.assert_allclose(np.mean(flat.draws, 1), [-30, 30], atol=0.3)
    with pytest.raises(ValueError, match=r"starts\[1\] has the parts"):
        bk.mcmc.sample_nuts(two_modes, initial, chains=2, starts=[initial, {"a": 1}])
    with pytest.raises(ValueError, match="a point for each chain"):
        bk.mcmc.sample_nuts(two_modes, initial, starts=starts)
    with pytest.raises(TypeError, match="for each chain"):
        bk.mcmc.sample_nuts(two_modes, initial, starts=initial)


@pytest.mark.filterwarnings("ignore:sample_nuts")
def test_printed_samples_have_names_figures_and_warnings():
    initial = {"a": 30.0, "b": [[30, 30]]}
    samples = bk.mcmc.sample_nuts(two_modes, initial, draws=25)
    lines = str(samples).split("\n")
    assert [line.split("  ")[0] for line in lines[1:5]] == ["parameter", "a", "b[0, 0]", "b[0, 1]"]
    a = np.asarray(samples.draws["a"])
    expected = [a.mean(), a.std(ddof=1), *np.quantile(a, [0.05, 0.5, 0.95])]
    np.testing.assert_allclose(list(map(float, lines[2].split()[1:6])), expected, atol=0.006)
    assert len(lines) == 5 + len(samples.warnings) and lines[-1].startswith("warning: ")
    assert "\nx  " in samples.summary(["x", "y", "z"])
    assert "\nand 2 more\n" in samples.summary(max_rows=1)


@pytest.mark.filterwarnings("ignore:sample_nuts")
def test_only_the_low_rank_mass_matrix_undoes_a_correlation():
    def steps(kind):
        ridge = battery.BATTERY["linear_uncentred"].log_density
        return float(bk.mean(bk.mcmc.sample_nuts(ridge, np.zeros(3), mass_matrix=kind).steps))

    assert max(steps("automatic"), steps("low_rank")) < 4
    assert min(steps("diagonal"), steps("variance")) > 10
    with pytest.raises(ValueError, match="not 'dense'"):
        steps("dense")


@pytest.mark.filterwarnings("ignore:sample_nuts")
@pytest.mark.parametrize("kind", ["automatic", "low_rank"])
def test_a_hundred_thousand_scales_take_few_steps(kind):
    scales = bk.asarray(np.geomspace(0.1, 10, 100_000))
    samples = bk.mcmc.sample_nuts(
        lambda x: -bk.sum((x / scales) ** 2) / 2,
        bk.zeros_like(scales),
        chains=1,
        warmup=100,
        draws=30,
        mass_matrix=kind,
        keep=lambda x: bk.mean((x / scales) ** 2),
    )
    assert float(bk.max(samples.steps)) <= 7
    np.testing.assert_allclose(samples.draws, 1, atol=5 * (2 / 100_000) ** 0.5)

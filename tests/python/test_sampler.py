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

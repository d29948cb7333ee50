"""bktensor.glmm."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bktensor as bk
from bktensor import glmm

FORMULA = "y ~ x + arm + (1 | site)"


@pytest.fixture
def frame():
    random = np.random.default_rng(2)
    site, x = np.arange(90) % 9, random.normal(size=90)
    arm = random.choice(["placebo", "low", "high"], 90)
    y = 2 + x + (arm == "high") + random.normal(size=9)[site] + random.normal(size=90) / 2
    return pd.DataFrame({"y": y, "x": x, "arm": arm, "site": site + 5, "day": pd.Timestamp(0)})


def estimates(fit):
    return [e.estimate for e in fit.fixed_effects.values()]


def test_the_fit_is_the_gaussian_of_its_variance_components(frame):
    fit = glmm.fit(FORMULA, frame, method="ml")
    x = np.column_stack([np.ones(90), frame.x, frame.arm == "low", frame.arm == "placebo"])
    z = pd.get_dummies(frame.site).to_numpy(float)
    tau, sigma = (e.estimate for e in fit.variance_components.values())
    v = tau**2 * z @ z.T + sigma**2 * np.eye(90)
    covariance = np.linalg.inv(x.T @ np.linalg.solve(v, x))
    beta = covariance @ x.T @ np.linalg.solve(v, frame.y)
    effects = tau**2 * z.T @ np.linalg.solve(v, frame.y - x @ beta)

    np.testing.assert_array_equal(fit.model_matrix, x)
    np.testing.assert_allclose(estimates(fit), beta, atol=1e-6)
    np.testing.assert_allclose(fit.covariance, covariance, atol=1e-6)
    assert fit.log_likelihood == pytest.approx(
        stats.multivariate_normal.logpdf(frame.y, x @ beta, v)
    )
    levels = fit.group_effects["site"]["intercept"]
    assert list(levels) == [str(site) for site in range(5, 14)]
    np.testing.assert_allclose([e.estimate for e in levels.values()], effects, atol=1e-6)
    np.testing.assert_allclose(fit.residuals().fitted, x @ beta + z @ effects, atol=1e-6)
    population = fit.predict(frame[["x", "arm"]], group_effects=False)
    reach = stats.norm.ppf(0.975) * np.sqrt(np.diag(x @ covariance @ x.T))
    np.testing.assert_allclose(population.upper, x @ beta + reach, atol=1e-5)
    assert f"log-likelihood {fit.log_likelihood:.4f}" in str(fit)


def test_every_kind_of_data_gives_the_same_fit(frame, tmp_path):
    frame = frame.drop(columns="day")
    fit = glmm.fit(FORMULA, frame, method="reml")
    frame.to_csv(tmp_path / "data.csv")
    arrays = {name: np.array(values) for name, values in frame.to_dict("list").items()}
    for data in (
        tmp_path / "data.csv",
        frame.to_dict("list"),
        arrays,
        arrays | {"x": bk.asarray(arrays["x"])},
        frame.convert_dtypes(),
        frame.astype({"site": float, "x": object}).set_index(frame.index[::-1]),
    ):
        other = glmm.fit(FORMULA, data, method="reml")
        np.testing.assert_allclose(estimates(other), estimates(fit), atol=1e-9)
        np.testing.assert_allclose(fit.predict(data).estimate, fit.residuals().fitted, atol=1e-9)
    assert list(fit.predict(tmp_path / "data.csv").lines[:2]) == [2, 3]


def test_a_categorical_keeps_its_order(frame):
    frame["arm"] = pd.Categorical(frame.arm, ["unused", "placebo", "low", "high"])
    frame["site"] = pd.Categorical(frame.site, range(13, 4, -1))
    fit = glmm.fit("y ~ arm + site", frame, method="ml")
    assert list(fit.fixed_effects)[:4] == ["intercept", "arm[low]", "arm[high]", "site[12]"]


def test_rows_with_a_missing_value_are_dropped_and_keep_their_places(frame):
    holed = frame.astype({"site": "Int64"})
    holed.loc[3, "x"], holed.loc[5, "arm"], holed.loc[8, "site"] = np.nan, None, pd.NA
    with pytest.warns(UserWarning, match="dropped 3 of 90 rows"):
        fit = glmm.fit(FORMULA, holed, method="ml")
    whole = glmm.fit(FORMULA, frame.drop([3, 5, 8]), method="ml")
    assert (fit.observations, fit.dropped_rows, estimates(fit)) == (87, 3, estimates(whole))
    for values in fit.predict(holed).estimate, fit.residuals().pearson:
        assert list(np.flatnonzero(np.isnan(values))) == [3, 5, 8]


def test_nuts_gives_draws_by_name(frame, tmp_path):
    fit = glmm.fit("y ~ x + (1 | site)", frame, priors={"sd": 1}, seed=3)
    assert fit.converged
    draws = {name: values[..., None] for name, values in fit.draws.items()}
    means = draws["intercept"] + draws["x"] * frame.x.to_numpy()
    means += fit.draws["u(intercept | site)"][..., frame.site - 5]
    expected = stats.norm.logpdf(frame.y, means, draws["sd_residual"])
    np.testing.assert_allclose(fit.log_likelihood_draws(), expected, atol=1e-9)
    np.testing.assert_allclose(fit.predict(frame).lower, np.quantile(means, 0.025, (0, 1)))
    assert fit.covariance[1, 1] == pytest.approx(fit.fixed_effects["x"].standard_error ** 2)
    written = pd.read_csv(fit.save_draws(tmp_path / "draws.csv", log_lik=True)[1])
    np.testing.assert_allclose(written["log_lik.90"], expected[1, :, 89])
    assert "R-hat" in str(fit)


def test_a_doubt_is_a_warning_and_is_in_the_summary(frame):
    with pytest.warns(RuntimeWarning, match="rank-deficient"):
        fit = glmm.fit("y ~ x + scale(x)", frame, method="ml")
    assert fit.aliased == ["scale(x)"]
    assert "Warning: the fixed effects are rank-deficient" in str(fit)


def test_bad_input_names_its_cause(frame):
    data = frame.to_dict("list") | {"short": [1, 2], "odd": [1, "n.d."] * 45, "flat": np.eye(90)}
    for words, formula, options in [
        ("at character 8", "y ~ x +", {}),
        ("there is no column 'z'", "y ~ z", {}),
        ("one value in each of 90 rows", "y ~ short", {}),
        ("row 1: column 'odd' has 'n.d.' among numbers", "y ~ odd", {}),
        ("one axis", "y ~ flat", {}),
        ("the family must be", "y ~ x", {"family": "cauchy"}),
        ("the method must be", "y ~ x", {"method": "guess"}),
        ("only the method nuts", "y ~ x", {"method": "ml", "priors": glmm.Priors()}),
        ('"lkj" must be', "y ~ x", {"priors": {"lkj": 0}}),
    ]:
        with pytest.raises(ValueError, match=words):
            glmm.fit(formula, data, **options)
    with pytest.raises(ValueError, match="datetime64"):
        glmm.fit("y ~ day", frame)
    with pytest.raises(TypeError, match="not list"):
        glmm.fit("y ~ x", [1, 2])
    with pytest.raises(ValueError, match='row 0: "arm" has the level "new"'):
        glmm.fit("y ~ arm", frame, method="ml").predict({"arm": ["new"]})


def test_the_example_finds_its_effect():
    found = runpy.run_path(Path(__file__).parents[2] / "examples/python/mixed_model.py")
    dose = found["fit"].fixed_effects["dose"]
    assert dose.lower < 0.8 < dose.upper < dose.lower + 0.7


def test_dates_and_large_nullable_integers_are_groups(frame):
    kept = frame.index != 3
    expected = glmm.fit(FORMULA, frame[kept], method="ml").log_likelihood
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.site, "D")
    for labels in dates, (frame.site + 2**60).astype("Int64"):
        fit = glmm.fit(FORMULA, frame.assign(site=labels.where(kept)), method="ml")
        assert len(fit.group_effects["site"]["intercept"]) == 9
        assert fit.log_likelihood == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:glmm")
def test_no_result_is_lost_to_another_of_the_same_name(frame):
    fit = glmm.fit("y ~ x + (1 | site) + (x | site)", frame, method="ml")
    assert {"sd(intercept | site)", "sd(intercept | site.1)"} < set(fit.variance_components)
    assert set(fit.group_effects) == {"site", "site.1"}
    pairs = frame.assign(a=["1:2", "1", "4"] * 30, b=["3", "2:3", "3"] * 30)
    effects = glmm.fit("y ~ x + (1 | a:b)", pairs, method="ml").group_effects["a:b"]["intercept"]
    assert set(effects) == {"(1:2):3", "1:(2:3)", "4:3"}

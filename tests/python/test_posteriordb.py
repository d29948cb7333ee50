"""The examples of posteriordb's models, on its data in BK_TEST_DATA."""

import json
import os
import runpy
from pathlib import Path

import numpy as np
import pytest

import bktensor as bk

EXAMPLES = Path(__file__).parents[2] / "examples/python"
MODELS = {
    "ar_k": ("arK", "arK"),
    "garch11": ("garch", "garch11"),
    "gp_regr": ("gp_pois_regr", "gp_regr"),
    "hmm_example": ("hmm_example", "hmm_example"),
}


@pytest.mark.skipif("BK_TEST_DATA" not in os.environ, reason="it needs BK_TEST_DATA")
@pytest.mark.parametrize("example", MODELS)
def test_the_means_are_the_references_within_monte_carlo_error(example):
    folder = Path(os.environ["BK_TEST_DATA"]) / "posteriordb"
    data, model = MODELS[example]
    reference = json.loads((folder / f"ref_{data}-{model}.json").read_text())
    posterior = runpy.run_path(EXAMPLES / f"{example}.py")["posterior"](folder / f"{data}.json")
    summaries = bk.mcmc.summarize(posterior.sample(draws=2500).draws)
    found = [summary for parameter in summaries.values() for summary in parameter]
    expected = zip(reference["names"], reference["mean_value"], reference["mcse_mean"], strict=True)
    for summary, (name, mean, error) in zip(found, expected, strict=True):
        assert summary.r_hat < 1.01 and summary.ess_bulk > 1000, name
        both_errors = np.hypot(error, summary.sd / np.sqrt(summary.ess_bulk))
        assert abs(summary.mean - mean) < 4 * both_errors, name

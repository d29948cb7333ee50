"""Libraries from PyPI on our tensors, beside the same calls on NumPy's arrays."""

import array_api_extra as xpx
import einops.array_api as einops
import numpy as np
import pytest
import sklearn
import xarray
from scipy import fft, signal, special, stats
from scipy.cluster import hierarchy, vq
from sklearn import metrics, preprocessing
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge

import bktensor as bk

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 5)) * [1, 2, 3, 4, 5]
Y = X @ RANDOM.normal(size=5) + RANDOM.normal(size=60)
LABELS = np.digitize(Y, [-2, 2])


def labelled(x):
    return xarray.DataArray(x, dims=("row", "column"), coords={"column": list("abcde")})


# Each takes a table, a response and a class for each row.
CALLS = {
    "fft.fft": lambda x, y, c: fft.fft(x, axis=0),
    "fft.irfftn": lambda x, y, c: fft.irfftn(fft.rfftn(x)),
    "fft.hfft": lambda x, y, c: fft.hfft(y),
    "fft.dct": lambda x, y, c: fft.dct(x),
    "fft.fftshift": lambda x, y, c: fft.fftshift(x),
    "signal.fftconvolve": lambda x, y, c: signal.fftconvolve(x, x[:4, :2], mode="same"),
    "signal.correlate": lambda x, y, c: signal.correlate(y, y[:7]),
    "signal.hilbert": lambda x, y, c: signal.hilbert(y),
    "signal.resample": lambda x, y, c: signal.resample(y, 25),
    "signal.savgol_filter": lambda x, y, c: signal.savgol_filter(y, 7, 2),
    "signal.lfilter": lambda x, y, c: signal.lfilter(y[:3], y[:1], y),
    "signal.detrend": lambda x, y, c: signal.detrend(y),
    "special.logsumexp": lambda x, y, c: special.logsumexp(x, axis=1),
    "special.softmax": lambda x, y, c: special.softmax(x, axis=0),
    "special.erf": lambda x, y, c: special.erf(x),
    "special.log_ndtr": lambda x, y, c: special.log_ndtr(x),
    "special.i0e": lambda x, y, c: special.i0e(x),
    "special.xlogy": lambda x, y, c: special.xlogy(y, y * y),
    "stats.zscore": lambda x, y, c: stats.zscore(x),
    "stats.skew": lambda x, y, c: stats.skew(x),
    "stats.describe": lambda x, y, c: stats.describe(x).kurtosis,
    "stats.ttest_ind": lambda x, y, c: stats.ttest_ind(x[:30], x[30:]).pvalue,
    "stats.pearsonr": lambda x, y, c: stats.pearsonr(x[:, 0], y).statistic,
    "stats.rankdata": lambda x, y, c: stats.rankdata(c),
    "stats.quantile": lambda x, y, c: stats.quantile(x, 0.3),
    "stats.entropy": lambda x, y, c: stats.entropy(x * x),
    "cluster.whiten": lambda x, y, c: vq.whiten(x),
    "cluster.kmeans2": lambda x, y, c: vq.kmeans2(x, x[:3], minit="matrix")[0],
    "cluster.linkage": lambda x, y, c: hierarchy.linkage(x, "ward"),
    "sklearn.PCA": lambda x, y, c: PCA(3, svd_solver="full").fit_transform(x),
    "sklearn.PCA.eigh": lambda x, y, c: (
        PCA(3, svd_solver="covariance_eigh").fit(x).score_samples(x)
    ),
    "sklearn.PCA.randomized": lambda x, y, c: PCA(
        2, svd_solver="randomized", power_iteration_normalizer="QR", random_state=0
    ).fit_transform(x),
    "sklearn.Ridge": lambda x, y, c: Ridge(solver="svd").fit(x, y).predict(x),
    "sklearn.LDA": lambda x, y, c: LinearDiscriminantAnalysis().fit(x, c).predict_proba(x),
    "sklearn.LogisticRegression": lambda x, y, c: LogisticRegression().fit(x, c).predict_proba(x),
    "sklearn.LogisticRegression.binary": lambda x, y, c: (
        LogisticRegression().fit(x, c // 2).predict(x)
    ),
    "sklearn.StandardScaler": lambda x, y, c: preprocessing.StandardScaler().fit_transform(x),
    "sklearn.MinMaxScaler": lambda x, y, c: preprocessing.MinMaxScaler().fit_transform(x),
    "sklearn.MaxAbsScaler": lambda x, y, c: preprocessing.MaxAbsScaler().fit_transform(x),
    "sklearn.Normalizer": lambda x, y, c: preprocessing.Normalizer().fit_transform(x),
    "sklearn.cosine_similarity": lambda x, y, c: metrics.pairwise.cosine_similarity(x),
    "sklearn.rbf_kernel": lambda x, y, c: metrics.pairwise.rbf_kernel(x),
    "xarray.mean": lambda x, y, c: labelled(x).mean("row").data,
    "xarray.anomaly": lambda x, y, c: (labelled(x) - labelled(x).std("column")).data,
    "xarray.where": lambda x, y, c: labelled(x).where(labelled(x) > 0, np.nan).std("row").data,
    "xarray.sel": lambda x, y, c: labelled(x).sel(column=["d", "b"]).T.data,
    "xarray.concat": lambda x, y, c: xarray.concat([labelled(x)] * 2, "row").data,
    "xarray.median": lambda x, y, c: labelled(x).median("row", skipna=False).data,
    "einops.rearrange": lambda x, y, c: einops.rearrange(x, "(a b) c -> b (c a)", a=4),
    "einops.reduce": lambda x, y, c: einops.reduce(x, "(a b) c -> a c", "max", a=4),
    "einops.repeat": lambda x, y, c: einops.repeat(y, "a -> a b", b=2),
    "einops.pack": lambda x, y, c: einops.pack([x, y], "a *")[0],
    "extra.at": lambda x, y, c: xpx.at(x)[2:4, 1].add(1, copy=True),
    "extra.cov": lambda x, y, c: xpx.cov(x.T),
    "extra.kron": lambda x, y, c: xpx.kron(x[:2], x[:3]),
    "extra.pad": lambda x, y, c: xpx.pad(x, 2),
    "extra.create_diagonal": lambda x, y, c: xpx.create_diagonal(y, offset=1),
    "extra.setdiff1d": lambda x, y, c: xpx.setdiff1d(c, c[:1]),
    "extra.one_hot": lambda x, y, c: xpx.one_hot(c, 3),
    "extra.apply_where": lambda x, y, c: xpx.apply_where(
        y > 0, (y,), lambda v: v**0.5, fill_value=0
    ),
}

SCORES = {
    "accuracy": lambda x, y, c: metrics.accuracy_score(c, c // 2),
    "f1": lambda x, y, c: metrics.f1_score(c, c // 2, average="macro"),
    "r2": lambda x, y, c: metrics.r2_score(y, x[:, 0]),
    "mean_squared_error": lambda x, y, c: metrics.mean_squared_error(y, x[:, 0]),
    "log_loss": lambda x, y, c: metrics.log_loss(c, special.softmax(x[:, :3], axis=1)),
}


@pytest.mark.parametrize("name", CALLS | SCORES)
def test_client(name):
    call, arrays = (CALLS | SCORES)[name], (X, Y, LABELS)
    tensors = [bk.asarray(a) for a in arrays]
    with sklearn.config_context(array_api_dispatch=True):
        found, expected = call(*tensors), call(*(a.copy() for a in arrays))
    assert isinstance(found, float if name in SCORES else bk.Tensor)
    # The two searches of a logistic regression stop a few roundings apart.
    tolerance = 1e-6 if "Logistic" in name else 1e-10
    np.testing.assert_allclose(np.asarray(found), expected, tolerance, tolerance, strict=True)
    for tensor, array in zip(tensors, arrays, strict=True):
        np.testing.assert_array_equal(tensor, array)

"""Four of lme4's examples as data for mixed.stan, and its draws in the data's units."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from peers import Array, Operands

FAMILIES = ["gaussian", "binomial", "bernoulli", "poisson"]


def codes(column: Array) -> Array:
    return np.unique(column, return_inverse=True)[1]


def contrasts(column: Array) -> list[Array]:
    """An indicator for each level but the first."""
    return [codes(column) == level for level in range(1, codes(column).max() + 1)]


@dataclass(frozen=True)
class Model:
    family: str
    y: Array
    predictors: list[Array]
    intercepts: list[Array] = field(default_factory=list)
    """The grouping factors of the random intercepts."""
    slope: tuple[Array, Array] | None = None
    """A predictor whose slope varies along with the intercept, and their grouping factor."""
    trials: Array = None

    @property
    def x(self) -> Array:
        return np.column_stack(self.predictors).astype(float)

    @property
    def unit(self) -> float:
        return float(np.std(self.y)) if self.family == "gaussian" else 1.0

    @property
    def varying(self) -> Array:
        """The correlated term's columns, as rows."""
        if self.slope is None:
            return np.zeros((0, len(self.y)))
        return np.stack([np.ones(len(self.y)), self.slope[0]])

    def data(self) -> Operands:
        y, x, z = np.asarray(self.y), self.x, self.varying
        mean = y.mean() / (self.unit if self.trials is None else self.trials.mean())
        if self.family == "poisson":
            mean = np.log(mean)
        elif self.family != "gaussian":
            mean = np.log(mean / (1 - mean))
        group = codes(self.slope[1]) + 1 if self.slope else np.zeros(0, int)
        return {
            "family": FAMILIES.index(self.family),
            "n": len(y),
            "k": x.shape[1],
            "X": (x - x.mean(0)) / x.std(0),
            "y": y / self.unit if self.family == "gaussian" else [],
            "counts": [] if self.family == "gaussian" else y,
            "trials": [] if self.trials is None else np.asarray(self.trials),
            "centre": mean,
            "terms": len(self.intercepts),
            "sizes": [codes(factor).max() + 1 for factor in self.intercepts],
            "level": [codes(factor) + 1 for factor in self.intercepts],
            "q": len(z),
            "groups": group.max(initial=0),
            "group": group,
            "Z": z / np.sqrt((z**2).mean(1, keepdims=True)),
        }

    def parameters(self, draws: Operands) -> Array:
        """Coefficients, sds, any correlation and residual sd, and each term's effects."""
        slopes = draws["beta"] / self.x.std(0)
        intercept = draws["intercept"] - slopes @ self.x.mean(0)
        fixed = self.unit * np.dstack([intercept, slopes])
        if self.slope is None:
            sds = self.unit * draws["sds"]
            return np.dstack([fixed, sds, draws["z"] * np.repeat(sds, self.data()["sizes"], -1)])
        sds = self.unit * draws["tau"] / np.sqrt((self.varying**2).mean(1))
        factor = draws["L"][:, :, 0]
        effects = sds[..., None] * factor @ draws["w"].mT
        rest = [factor[..., 1, 0], self.unit * draws["sigma"], effects.reshape(*sds.shape[:2], -1)]
        return np.dstack([fixed, sds, *rest])


def example(file: Path) -> Model:
    d = pd.read_csv(file)
    match file.stem:
        case "cbpp":
            return Model("binomial", d.incidence, contrasts(d.period), [d.herd], trials=d["size"])
        case "grouseticks":
            height = (d.HEIGHT - d.HEIGHT.mean()) / d.HEIGHT.std()
            groups = [d.BROOD, d.INDEX, d.LOCATION]
            return Model("poisson", d.TICKS, [*contrasts(d.YEAR), height], groups)
        case "sleepstudy":
            return Model("gaussian", d.Reaction, [d.Days], slope=(d.Days, d.Subject))
    predictors = [d.Anger, *contrasts(d.Gender), *contrasts(d.btype), *contrasts(d.situ)]
    return Model("bernoulli", codes(d.r2), predictors, [d.id, d.item])

"""Fixed- and random-effects meta-analysis and meta-regression."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from ..core.columns import TooLittleDataError, extended
from ..core.groups import Floats
from ..core.inference import check_level, critical
from ..core.means import Means
from . import regression


@dataclass(frozen=True, eq=False)
class MetaAnalysis:
    """A pooled effect, and how much the true effects vary around it.

    With moderators, `estimate` is the fitted effect at their means, and `tau2`, `i2` and `q`
    describe what they leave unexplained. `se_wald` lacks the Knapp–Hartung correction. `i2` is a
    percentage. The prediction interval is for the true effect in a new study.
    """

    method: str
    k: int
    dropped: int
    estimate: float
    se: float
    se_wald: float
    df: float
    low: float
    high: float
    pvalue: float
    tau2: float
    tau2_low: float
    tau2_high: float
    i2: float
    q: float
    q_pvalue: float
    prediction_low: float
    prediction_high: float
    speaks_of: str
    level: float = field(repr=False)
    name: str = field(repr=False)
    studies: pd.DataFrame = field(repr=False)
    coefficients: pd.DataFrame = field(repr=False)
    _without_each: Callable[[], pd.DataFrame] = field(repr=False)

    def summary(self) -> pd.DataFrame:
        """The numbers of this result, as one row."""
        scalars = {name: value for name, value in vars(self).items() if np.isscalar(value)}
        return pd.DataFrame([{"name": self.name, **scalars}])

    def leave_one_out(self) -> pd.DataFrame:
        """The pooled effect without each study in turn.

        Past 100 studies, τ² is estimated again only for the most influential ones (`refitted`)
        and is held for the rest, so that the cost stays linear.
        """
        return self._without_each()


def meta_analysis(
    effects: ArrayLike,
    variances: ArrayLike,
    *,
    moderators: Any = None,
    method: str = "REML",
    labels: Iterable[object] | None = None,
    knapp_hartung: bool = True,
    level: float = 0.95,
) -> MetaAnalysis:
    """Pool effects with weights 1 / (variance + τ²).

    `method` estimates τ²: "REML", "ML", "DL" (DerSimonian–Laird), or "FE" for a fixed effect,
    τ² = 0. "equal" weights all studies alike, with Hedges' τ².
    Random-effects errors have the conservative Knapp–Hartung form: t intervals, and never
    below the Wald error. `moderators` is a table, a dict, a Series or an array, matched to the
    effects by position; text columns are categories. Studies with a missing value are dropped
    and counted.

    >>> pooled = meta_analysis([0.1, 0.11, 0.09, 0.1], [0.01, 0.02, 0.05, 0.1])
    >>> round(pooled.estimate, 4), round(pooled.se, 4), pooled.tau2
    (0.1017, 0.0745, 0.0)
    """
    if np.ndim(effects) != 1 or np.shape(effects) != np.shape(variances):
        raise ValueError(
            "Give one effect and one variance for each study, not arrays of shapes "
            f"{np.shape(effects)} and {np.shape(variances)}."
        )
    studies = pd.DataFrame({"effect": np.asarray(effects), "variance": np.asarray(variances)})
    if labels is None:
        labels = effects.index if isinstance(effects, pd.Series) else range(1, len(studies) + 1)
    labels = list(labels)
    moderators = pd.DataFrame(index=studies.index) if moderators is None else moderators
    moderators = pd.DataFrame(moderators).reset_index(drop=True)
    for what, size in (("labels", len(labels)), ("rows of moderators", len(moderators))):
        if size != len(studies):
            raise ValueError(f"There are {len(studies)} effects but {size} {what}.")
    studies.insert(0, "label", labels)
    return pool(studies, moderators, method=method, knapp_hartung=knapp_hartung, level=level)


def pool(
    studies: pd.DataFrame,
    moderators: pd.DataFrame,
    *,
    method: str,
    knapp_hartung: bool,
    level: float,
    name: str = "effect",
    design: Means | None = None,
    speaks_of: str = "studies like these",
) -> MetaAnalysis:
    """Pool a table of `label`, `effect` and `variance`.

    Where the studies are a design's points, `design` is their mean. With equal weights its error
    is the estimate's, and with other weights the least that the estimate can have.
    """
    check_level(level)
    method = {"FIXED": "FE"}.get(str(method).upper(), str(method).upper())
    if method not in regression.METHODS:
        raise ValueError(f"method must be one of {regression.METHODS}, not {method!r}.")
    effects, variances = extended(studies, "effect"), extended(studies, "variance")
    if (infinite := np.isinf(effects) | np.isinf(variances)).any():
        raise ValueError(f"Study {studies['label'].iloc[infinite.argmax()]} has an infinite value.")
    if (variances <= 0).any():
        label = studies["label"].iloc[(variances <= 0).argmax()]
        raise ValueError(f"The variance of study {label} is not positive, so it has no weight.")
    used = ~np.isnan(effects + variances) & moderators.notna().all(axis=1).to_numpy()
    kept = {column: values.array[used] for column, values in studies.items()}
    effects, variances = effects[used], variances[used]
    terms, columns = regression.moderator_terms(moderators[used])
    if len(effects) < len(terms) + 2:
        raise TooLittleDataError(
            f"This meta-analysis needs at least {len(terms) + 2} studies with an effect and a "
            f"variance, and has {len(effects)}."
        )

    # PyMARE's tolerances are absolute, so it gets everything on a scale near 1.
    centre, unit = float(np.median(effects)), float(np.sqrt(np.median(variances)))
    y, v = (effects - centre) / unit, variances / unit**2
    means, sds = columns.mean(axis=0), columns.std(axis=0)
    X = np.column_stack([np.ones(len(y)), (columns - means) / sds])
    if np.linalg.matrix_rank(X, rtol=1e-7) < X.shape[1]:
        raise ValueError(f"One of the moderators {terms} follows from the others. Drop it.")
    fixed, own = regression.fit(y, v, X, "FE"), v
    if method == "EQUAL":  # DerSimonian and Laird's τ² is then Hedges'
        v = np.full(len(v), v.mean())
    model, random = regression.fit(y, v, X, method), method != "FE"
    rule = _Inference(centre, unit, knapp_hartung and random, level)
    pull = X @ model.covariance * model.weights[:, None]
    covariance = pull.T @ (pull * (own + model.tau2)[:, None])  # holds for any weights

    estimate = centre + unit * model.beta[0]
    pooled = rule.columns(estimate, covariance[0, 0], model.rss, model.df)
    reach = critical(level, pooled["df"])
    if design is not None and (method == "EQUAL" or design.noise[0] > pooled["se"] ** 2):
        design = replace(design, value=np.array([estimate]))
        exact = design.columns(level, "estimate", "se") | {
            "df": design.df,
            "pvalue": design.pvalue(),
        }
        pooled |= {name: each[0] for name, each in exact.items()}
    reach *= np.sqrt(max(pooled["se"], pooled["se_wald"]) ** 2 + unit**2 * model.tau2)
    tau2_limits = regression.tau2_interval(y, v, X, level) if random else (np.nan, np.nan)
    typical_variance = fixed.df / (fixed.weights @ (1 - regression.leverages(fixed, X)))
    excess = model.tau2 / typical_variance if random else max(fixed.rss / fixed.df - 1, 0)

    to_terms = np.diag(np.append(1, 1 / sds))
    to_terms[0, 1:] = -means / sds
    intercept = np.arange(len(to_terms)) == 0
    coefficients = rule.columns(
        centre * intercept + unit * to_terms @ model.beta,
        np.diag(to_terms @ covariance @ to_terms.T),
        model.rss,
        model.df,
    )
    half = critical(level) * np.sqrt(variances)
    described = {"effect": effects, "variance": variances, "se": np.sqrt(variances)}
    described |= {"low": effects - half, "high": effects + half}
    described |= {
        "weight": model.weights / model.weights.sum(),
        "fitted": effects - unit * model.residuals,
    }
    return MetaAnalysis(
        method=method.lower() if method == "EQUAL" else method,
        k=len(y),
        dropped=int(np.sum(~used)),
        **{column: float(value) for column, value in pooled.items()},
        tau2=unit**2 * model.tau2,
        tau2_low=unit**2 * tau2_limits[0],
        tau2_high=unit**2 * tau2_limits[1],
        i2=float(100 * excess / (1 + excess)),
        q=fixed.rss,
        q_pvalue=float(special.chdtrc(fixed.df, fixed.rss)),
        prediction_low=float(estimate - reach) if random else np.nan,
        prediction_high=float(estimate + reach) if random else np.nan,
        level=level,
        name=name,
        speaks_of=speaks_of,
        studies=pd.DataFrame(kept | described),
        coefficients=pd.DataFrame({"term": ["intercept", *terms], **coefficients}),
        _without_each=partial(_leave_one_out, kept["label"], (y, v, X), method, model, rule),
    )


@dataclass(frozen=True)
class _Inference:
    """Turns a variance on the model's scale into an error, interval and test on the user's."""

    centre: float
    unit: float
    knapp_hartung: bool
    level: float

    def columns(self, estimate: Any, variance: Any, rss: Any, df: int) -> dict[str, Any]:
        wald = self.unit**2 * variance
        se = np.sqrt(wald * (np.maximum(rss / df, 1) if self.knapp_hartung else 1))
        degrees = df if self.knapp_hartung else np.inf
        half = critical(self.level, degrees) * se
        return {
            "estimate": estimate,
            "se": se,
            "se_wald": np.sqrt(wald),
            "df": degrees,
            "low": estimate - half,
            "high": estimate + half,
            "pvalue": 2 * special.stdtr(degrees, -np.abs(estimate) / se),
        }


def _leave_one_out(
    labels: Any,
    data: tuple[Floats, Floats, Floats],
    method: str,
    model: regression.Fit,
    rule: _Inference,
) -> pd.DataFrame:
    if model.df < 2:
        raise TooLittleDataError("Leaving one study out leaves too few to pool.")
    fits = regression.without_each(*data, method, model)
    intercept, variance, rss = fits[["intercept", "variance", "rss"]].to_numpy().T
    pooled = rule.columns(rule.centre + rule.unit * intercept, variance, rss, model.df - 1)
    del pooled["se_wald"], pooled["df"]
    change, tau2 = rule.unit * (intercept - model.beta[0]), rule.unit**2 * fits["tau2"]
    return pd.DataFrame(
        {"label": labels, **pooled, "change": change, "tau2": tau2, "refitted": fits["refitted"]}
    )

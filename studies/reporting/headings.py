"""Plain words for the columns of our own tables."""

from collections.abc import Iterable

import pandas as pd

_AS_THEY_ARE = (
    *("method", "mean", "median", "verdict", "response", "rule", "ratio", "element", "run"),
    *("setting", "value", "software", "version", "message", "kind", "point", "replicate"),
    *("missing", "failed", "infinite", "undefined", "bias", "coverage", "size", "power"),
    *("effect", "where", "margin", "estimate", "failures", "warnings", "seconds", "exponent"),
)
HEADINGS = {name: name.capitalize() for name in _AS_THEY_ARE} | {
    "absent": "No row",
    "better": "Better",
    "bias_eliminated_coverage": "Coverage without the bias",
    "contrast": "Difference",
    "count": "Data sets",
    "datasets": "Data sets",
    "dcor": "Distance correlation",
    "differs_in": "Differs in",
    "disco_effect": "DISCO share",
    "dropped": "Left out",
    "effect_high": "Upper bound",
    "effect_low": "Lower bound",
    "empirical_se": "Empirical SE",
    "exponent_high": "Exponent, upper limit",
    "exponent_low": "Exponent, lower limit",
    "failure_rate": "Share failed",
    "lost_values": "Values lost",
    "first_order": "First-order index",
    "first_order_high": "Upper limit",
    "first_order_low": "Lower limit",
    "gap": "Behind the best by",
    "grid_end_rate": "Share at the grid's end",
    "high": "Upper limit",
    "i2": "I², %",
    "largest_difference": "Largest difference",
    "loss": "Lost by the ratio",
    "loss_high": "Upper limit",
    "loss_low": "Lower limit",
    "low": "Lower limit",
    "mcse": "Monte Carlo SE",
    "missed": "Missed by the surrogate",
    "model_se": "Model SE",
    "model_se_error": "Error of the model SE, %",
    "mse": "Mean squared error",
    "noise": "Noise",
    "omega2": "Share of the variance",
    "points": "Design points",
    "power_loss": "Lost by the best power",
    "predicted": "Predicted",
    "prediction_high": "Prediction, upper limit",
    "prediction_low": "Prediction, lower limit",
    "pvalue": "p-value",
    "pvalue_holm": "Adjusted p-value",
    "pvalue_unblocked": "p-value without blocks",
    "range": "Moves the mean by",
    "rate": "Share missing",
    "relative_precision": "Gain in precision, %",
    "replicates_needed": "Replicates needed",
    "rows": "Fits",
    "sd": "SD",
    "agrees": "Agrees",
    "share": "Share",
    "shared_mean": "Mean where all have a value",
    "tau": "SD between points",
    "term": "Factor",
    "factor": "Factor",
    "total": "Total index",
    "total_high": "Upper limit",
    "total_low": "Lower limit",
    "warning_rate": "Share with a warning",
    "win_rate": "Win rate",
    "winner": "Best",
}


def headings_for(frame: pd.DataFrame, own: Iterable[str] = ()) -> dict[str, str]:
    """The headings of a table, in which the user's `own` names stay as they are written."""
    own = set(own)
    # Where one of them is also a name of ours, its column has an underscore.
    kept = {
        f"{name}_" if f"{name}_" in frame and f"{name}_" not in own else name: name for name in own
    }
    errors = {str(name): "MCSE" for name in frame if str(name).endswith(("_mcse", " mcse"))}
    return HEADINGS | errors | kept

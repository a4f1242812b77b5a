"""The precision that a run was asked for, and how it came out. The store keeps it."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import pandas as pd

from _simdoe.names import contrast_name
from _simdoe.words import counted, listing, number

AT_CAP = "cap"
NO_VALUES = "no values"
UNMET = ["point", "target", "method", "replicates", "mcse", "wanted", "reason"]


@dataclass(frozen=True)
class Target:
    """A metric, or a performance measure of an `estimand`, and the error wanted of it."""

    metric: str
    mcse: float
    estimand: str | None = None

    @property
    def name(self) -> str:
        return f"{self.metric} for {self.estimand}" if self.estimand else self.metric


@dataclass(frozen=True)
class Goal:
    """What `run_until` was asked for. `unmet` lists where a `finished` run fell short."""

    targets: list[Target]
    max_replicates: int
    between: list[str] | None = None
    finished: bool = False
    short: list[dict[str, Any]] = field(default_factory=list, repr=False)

    @classmethod
    def stored(cls, fields: dict[str, Any]) -> Self:
        targets: Any = [Target(**each) for each in fields["targets"]]
        return cls(**fields | {"targets": targets})

    def plain(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def unmet(self) -> pd.DataFrame:
        """A row for each point, target and method that lacks the `wanted` error.

        The `reason` is "cap", or "no values" where the method never gave one.
        """
        return pd.DataFrame(self.short, columns=UNMET).astype({"mcse": float})

    @property
    def rule(self) -> str:
        """When a point stops, in words that follow "until"."""
        errors = listing(f"{number(each.mcse)} in {each.name}" for each in self.targets)
        who = contrast_name(*self.between) if self.between else "every method"
        return (
            f"{who} had a Monte Carlo error of at most {errors}, or until "
            f"{counted(self.max_replicates, 'replicate')}"
        )

    @property
    def shortfall(self) -> str:
        """Sentences on where the goal is not met; empty if it is met everywhere."""
        if not self.finished:
            return "The run has not finished its rounds, so some points may lack their precision."
        sentences = []
        unmet = self.unmet
        for (reason, name), rows in unmet.groupby(["reason", "target"], sort=False):
            points = counted(rows["point"].nunique(), "point")
            methods = listing(rows["method"].unique())
            if reason == NO_VALUES:
                sentences.append(f"At {points}, {methods} gave no value of {name}.")
                continue
            worst = rows["mcse"].max()
            left = "unknown" if pd.isna(worst) else f"up to {number(worst)}"
            sentences.append(
                f"{points} reached the cap of {counted(self.max_replicates, 'replicate')} before "
                f"the Monte Carlo error in {name} fell to {number(rows['wanted'].iloc[0])}: for "
                f"{methods} it is {left}."
            )
        return " ".join(sentences)

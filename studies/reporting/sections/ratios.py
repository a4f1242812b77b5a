"""Which ratios of two factors could replace their parts."""

import analysis

from ..formats import percent
from .draft import Draft, Subject, attempt

_SHOWN = 10


def add_ratios(draft: Draft, subject: Subject) -> None:
    section = draft.report.section(f"{subject.metric}: ratios of factors")
    response = subject.responses[0]
    with attempt(section, "Ratios"):
        pairs = analysis.discover_ratios(subject.wide, response, subject.factors, rng=draft.seed)
        draft.used(
            "Ratios of factors were ranked by the share of the pair's effect that is lost when "
            "only the ratio is kept."
        )
        found = pairs[pairs["verdict"] == "ratio"]
        for pair in found.head(2).itertuples():
            draft.report.finding(
                f"For the {response}, {pair.ratio} could replace {pair.numerator} and "
                f"{pair.denominator}: it loses at most {percent(pair.loss_high)} of their joint "
                f"effect. {pair.pilot}"
            )
        if found.empty:
            section.text(f"No plain ratio is shown to replace its two factors for the {response}.")
        shown = ["ratio", "verdict", "share", "loss", "loss_low", "loss_high"]
        shown += ["exponent", "exponent_low", "exponent_high", "power_loss"]
        section.table(
            f"{subject.metric}-ratios",
            pairs[shown].head(_SHOWN).dropna(axis=1, how="all"),
            f"Pairs of factors for the {response}, the most promising first. share is the part of "
            "the variance that a pair explains, and loss the part of that which a/b misses. "
            "power_loss is what a/b^k misses at the best exponent k; the verdict "
            "'power' is common, as two smooth monotone effects are often nearly one power.",
        )

"""Can p/n stand in for p and n, and θ/σ for θ and σ?

The three pilots of Text S2 in Chaibub Neto, Bare and Margolin (2014), PLOS ONE 9(10): e107957.
The paper's size is --replicates 500. In pilot 3, --replicates counts design points.
With --replicates auto, each pilot stops as soon as it is decided.
"""

import argparse
from typing import Any

from _simdoe.limits import check_limit

from . import study_main, study_parser
from .commands.entry import positive

PUBLISHED = (
    "The pilots of Chaibub Neto, Bare and Margolin (2014). With 500 replicates they found "
    "p < 0.001 for each method in pilot 1, no significant difference in pilot 2, and "
    "p = 0.989, 0.993 and 0.883 in pilot 3."
)
SYMBOLS = {"theta": "θ", "sigma": "σ", "eta": "η", "phi": "φ", "rho": "ρ"}
MOST_REPLICATES = 200_000  # as many points as the hypercube of pilot 3 can have


def declare(pilot: int, replicates: int | str, seed: int) -> dict[str, Any]:
    """What sets one pilot apart from the others, as arguments of `ratio_pilot`."""
    from doe import Integer, Real, constant_ratio, maximin_lhs

    if pilot == 1:
        return {
            "title": "Pilot 1: p/n",
            "settings": constant_ratio({"p": 300, "n": 100}, [1, 2, 3, 4, 5]),
            "fixed": {"eta": 1.0, "phi": 0.5, "rho": 0.5},
            "replicates": replicates,
            "same_numbers": 0,  # data sets of different shapes can't share their numbers
        }
    settings = constant_ratio({"theta": 1.0, "sigma": 1.0}, [1, 3, 5, 7, 9])
    if pilot == 2:
        return {
            "title": "Pilot 2: θ/σ",
            "settings": settings,
            "fixed": {"n": 300, "p": 900, "phi": 0.5, "rho": 0.5},
            "replicates": replicates,
        }
    space = {"n": Integer(100, 500), "p": Integer(501, 1000)}
    shares = {"phi": Real(0.1, 0.9), "rho": Real(0.1, 0.9)}
    third = {"title": "Pilot 3: θ/σ over a space", "settings": settings, "compare": True}
    if isinstance(replicates, str):  # the hypercube grows from look to look
        return third | {"design": space | shares, "replicates": replicates}
    return third | {"design": maximin_lhs(space | shares, replicates, rng=seed), "replicates": 1}


def main(options: argparse.Namespace) -> None:
    if options.replicates == "auto":
        check_limit("--max-replicates", options.max_replicates or 1, MOST_REPLICATES, "Use fewer.")
    elif options.max_replicates:
        raise ValueError("--max-replicates is the cap of --replicates auto.")
    else:
        check_limit("--replicates", options.replicates, MOST_REPLICATES, "Use fewer.")
    # Imported here so that --help answers at once.
    from estimators import ElasticNetCV, LassoCV, RidgeCV

    from . import ratio_decisions, ratio_pilot, write_ratio_report
    from .metrics import mse
    from .models import block_regression

    pilots = []
    for number in sorted(set(options.pilot)):
        pilot = ratio_pilot(
            block_regression,
            # glmnet's grid, as in the paper.
            {
                "ridge": RidgeCV(alphas=100),
                "lasso": LassoCV(alphas=100),
                "elastic net": ElasticNetCV(alphas=100),
            },
            {"mse": mse},
            **declare(number, options.replicates, options.seed),
            folder=options.out / f"pilot{number}",
            max_replicates=options.max_replicates,
            margin=options.margin,
            symbols=SYMBOLS,
            seed=options.seed,
            n_jobs=options.jobs,
        )
        print(pilot, end="\n\n", flush=True)
        pilots.append(pilot)
    page = write_ratio_report(pilots, options.out / "report.html", subtitle=PUBLISHED)
    print(*ratio_decisions(pilots), f"The report is {page}", sep="\n\n")


def count_or_auto(text: str) -> int | str:
    return text if text == "auto" else positive(text)


parser = study_parser(__doc__, out="runs/pilot_ratio")
parser.add_argument(
    "--replicates",
    type=count_or_auto,
    default=300,
    metavar="N",
    help="data sets for each setting, or auto to stop at a verdict (default: %(default)s)",
)
parser.add_argument(
    "--max-replicates", type=positive, metavar="N", help="where auto gives up (default: 1000)"
)
parser.add_argument(
    "--pilot", type=int, nargs="+", choices=[1, 2, 3], default=[1, 2, 3], help="run only these"
)
parser.add_argument(
    "--margin",
    type=float,
    default=0.01,
    help="the share of dispersion between settings that matters (default: %(default)s)",
)

if __name__ == "__main__":
    study_main(parser, main)

"""Time every public feature beside its fastest peer, on one thread each.

Needs the `benchmarks` extra, and R with glmnet, brglm2, energy, lhs and metafor. Prints Markdown;
exits with 1 if a target is missed.
"""

import argparse
import importlib
import os
import pkgutil
import platform
import secrets
import sys
import zlib
from pathlib import Path

from . import AVX2

if "--avx2" in sys.argv:
    os.environ.update(AVX2)
for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{library}_NUM_THREADS"] = "1"  # before numpy loads; R inherits it

import numpy as np  # noqa: E402

from .harness import Measurement  # noqa: E402

HERE = Path(__file__).parent
SUITES = [
    module.name
    for module in pkgutil.iter_modules([str(HERE)])
    if "\ndef run(" in (HERE / f"{module.name}.py").read_text() and module.name != "__main__"
]
COLUMNS = ("Work", "Case", "simdoe", "Peer", "Ratio", "Accuracy or size", "Target")


def row(measured: Measurement) -> str:
    peer, ratio = measured.peer, ""
    if measured.peer_seconds is not None:
        peer += f" {duration(measured.peer_seconds)}"
        if measured.seconds:
            times = measured.peer_seconds / measured.seconds
            ratio = f"{times:,.0f}×" if times >= 100 else f"{times:.1f}×"
    verdict = {None: "", True: ": met", False: ": **missed**"}[measured.met]
    ours, target = duration(measured.seconds), measured.target + verdict
    cells = measured.work, measured.case, ours, peer, ratio, measured.accuracy, target
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 100:
        return f"{seconds:,.0f} s"
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description=__doc__, allow_abbrev=False
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--quick", action="store_true", help="small inputs only")
    parser.add_argument("--avx2", action="store_true", help="leave AVX-512 unused")
    parser.add_argument("--seed", type=int, help="draws the inputs (default: a fresh one)")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()!r}; choose from {', '.join(SUITES)}")
    seed = secrets.randbelow(10**6) if options.seed is None else options.seed
    print(f"Seed {seed}, Python {platform.python_version()}, {platform.machine()}")
    missed = 0
    for suite in options.suites or SUITES:
        print(f"\n### {suite}\n\n| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
        rng = np.random.default_rng([seed, zlib.crc32(suite.encode())])
        for measured in importlib.import_module(f"benchmarks.{suite}").run(rng, options.quick):
            print(row(measured), flush=True)
            missed += measured.met is not None and not measured.met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())

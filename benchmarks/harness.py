"""What every benchmark suite shares: the result row, the clock, and calls to R."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import psutil
from numpy.typing import ArrayLike, NDArray

Value = TypeVar("Value")


@dataclass(frozen=True)
class Measurement:
    """One row of the benchmark table. `met` is None where there is no target."""

    work: str
    case: str
    seconds: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    accuracy: str = ""
    target: str = ""
    met: bool | None = None


def geometric_mean(rows: list[Measurement], work: str, case: str, times: float) -> Measurement:
    """The rows of one `work` taken together, against a target of `times` their peer."""
    own = [row for row in rows if row.work == work]
    ours, theirs = np.exp(np.log([(row.seconds, row.peer_seconds) for row in own]).mean(axis=0))
    met = bool(theirs >= times * ours)
    return Measurement(
        work, f"geometric mean, {case}", ours, own[0].peer, theirs, "", f"{times}×", met
    )


def timed(call: Callable[[], Value], *, budget: float = 1.0) -> tuple[float, Value]:
    """The median wall time of up to five calls within `budget` seconds, and the last result."""
    times: list[float] = []
    while not times or (len(times) < 5 and sum(times) + times[-1] < budget):
        start = time.perf_counter()
        value = call()
        times.append(time.perf_counter() - start)
    return float(np.median(times)), value


def timed_process(command: Sequence[str | Path], **options: object) -> tuple[float, float, str]:
    """Run a command; give its wall time, its own peak memory in MB, and what it printed."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT, **options)
        peak = 0
        while process.poll() is None:
            try:
                peak = max(peak, process.memory_info().rss)
            except psutil.NoSuchProcess:
                break
            time.sleep(0.005)
        seconds = time.perf_counter() - start
        output.seek(0)
        printed = output.read()
    if process.wait():
        raise RuntimeError(f"{command} failed:\n{printed}")
    return seconds, peak / 1e6, printed


def run_r(code: str, **arrays: ArrayLike) -> NDArray[np.float64]:
    """Run R code that sees `arrays` by name, and give the numbers that it leaves in `result`."""
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for name, given in arrays.items():
            array = np.asarray(given, dtype=float)
            array.ravel(order="F").tofile(Path(folder, name))
            lines.append(f'{name} <- readBin("{name}", "double", {array.size})')
            if array.ndim == 2:
                lines.append(f"dim({name}) <- c({array.shape[0]}, {array.shape[1]})")
        lines += [code, 'writeBin(as.double(result), "result.bin")']
        Path(folder, "script.R").write_text("\n".join(lines))
        timed_process(["Rscript", "script.R"], cwd=folder)
        return np.fromfile(Path(folder, "result.bin"))

import importlib
import sys

import pandas as pd
import pytest

from studies import Study, load, run
from studies.commands.targets import study_of
from studies.running.packing import pack

FILES = {
    "my_legacy": "beta = 0\ndef go(): return beta",
    "my_cached": "import functools\n@functools.cache\ndef one(): return 1",
    "my_late": "TWO = 2",
    "my_locked": "import threading\nLOCK = threading.Lock()\ndef go(): return LOCK.locked()",
}


@pytest.fixture
def modules(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for name, source in FILES.items():
        (tmp_path / f"{name}.py").write_text(source)
    yield [importlib.import_module(name) for name in FILES]
    for name in FILES:
        del sys.modules[name]


def test_workers_run_the_imported_code_whatever_its_files_now_say(modules, tmp_path):
    legacy, one = modules[0], modules[1].one

    def simulate(rng, beta):
        from my_late import TWO

        legacy.beta = beta
        return {"seen": legacy.go(), "one": one(), "two": TWO}

    for name in FILES:
        (tmp_path / f"{name}.py").write_text("raise RuntimeError")
    study = Study(pd.DataFrame({"beta": [5, 6]}), simulate, {"m": lambda data: data})
    table = run(study, tmp_path / "run", n_jobs=1).table
    assert table[["seen", "one", "two"]].to_numpy().tolist() == [[5, 1, 2], [6, 1, 2]]


def test_a_study_file_travels_whole_even_if_its_helper_cannot(modules, tmp_path):
    (tmp_path / "study.py").write_text(
        "import functools, pandas, my_locked, studies\n"
        "@functools.cache\n"
        "def seven(): return 7 + my_locked.go()\n"
        "def simulate(rng, n): return seven()\n"
        "study = studies.Study(pandas.DataFrame({'n': [1]}), simulate, {'m': abs})"
    )
    package = pack(study_of(tmp_path / "study.py").study.parts)
    del sys.modules["__study__"]  # as in a worker
    assert package.unpack().simulate(None, 1) == 7


SCRIPT = """
import functools
import numpy as np, pandas as pd, statsmodels.formula.api as smf
from scipy.special import expit
from studies import Study, run

np.savez("arrays.npz", ones=np.ones(3))
ARRAYS, CUT, POWER, FORMULA = np.load("arrays.npz"), 2, 2, "y ~ square(x)"

class Lazy:
    @functools.cached_property
    def four(self): return 4

@functools.singledispatch
def kind(value): return 0
@kind.register
def _(value: int): return 5

def square(x): return x**POWER
def t1(x): return x % 2
def cube(x): return x**3
def shape_wide(): return 6

def method(data):
    table = pd.DataFrame({"x": range(9), "y": [7 * x**2 for x in range(9)]})
    return {
        "ufunc": expit(0.0),
        "query": len(table.query("x < @CUT")),
        "npz": ARRAYS["ones"].sum(),
        "cached": Lazy().four,
        "dispatched": kind(1),
        "looked up": globals()[f"shape_{data['shape']}"](),
        "slope": smf.ols(FORMULA, table).fit().params.iloc[1].round(6),
        "terms": len(smf.ols(data["formula"] + f" + t{1}(x)", table).fit().params),
    }

design = pd.DataFrame({"formula": ["y ~ cube(x) + np.sqrt(x)"], "shape": "wide"})
study = Study(design, lambda rng, **point: point | {"u": rng.random()}, {"m": method})
run(study, "out", n_jobs=1)
print("after the run")
"""


def test_what_works_under_python_works_in_a_worker_and_under_the_command(shell):
    (shell.folder / "study.py").write_text(SCRIPT)
    assert "0 of 1 rows" in shell.simdoe("status", "study.py", code=3)
    assert "1 points" in shell.simdoe("plan", "study.py", "--no-forecast")
    assert not list(shell.folder.glob("**/shards"))
    assert "1 of 1 rows done, 0 failed" in shell.simdoe("run", "study.py")
    assert shell.finish(shell.start(sys.executable, "study.py")) == "after the run\n"
    names = ["ufunc", "query", "npz", "cached", "dispatched", "looked up", "slope", "terms"]
    assert load(shell.folder / "out").table.loc[0, names].tolist() == [0.5, 2, 3, 4, 5, 6, 7, 4]

import importlib
import sys

import pandas as pd
import pytest

from studies import Study, run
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
    package = pack(study_of(tmp_path / "study.py").parts)
    del sys.modules["__study__"]  # as in a worker
    assert package.unpack().simulate(None, 1) == 7

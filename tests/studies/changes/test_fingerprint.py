import ast
import importlib
import json
import linecache
import sys

import pytest

from studies.changes.fingerprint import Inspector, differences
from studies.changes.introspection import in_library

HELPERS = """
LEVEL = 0.05
UNUSED = 1
def trim(x): return x[1:]
"""

SOURCE = """
import contextlib, dataclasses, enum, functools, logging, types
import numpy as np, pandas as pd
from numpy import median as centre
from scipy import stats
from scipy.stats import norm
from sklearn.base import BaseEstimator
from sklearn.linear_model import Lasso
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
import my_helpers, my_settings

SCALE = 2.0
WEIGHTS = np.array([1.0, 2.0])
TABLE = pd.DataFrame({"a": [7, 8]})
NOISE = stats.t(df=3)
UNRELATED = 10
PAIR = {"low": lambda x: x.min(), "high": lambda x: x.max()}

class Mode(enum.Enum):
    FAST = 31

@dataclasses.dataclass
class Options:
    depth: int = 4

class Mine(BaseEstimator):
    OFFSET = 11
    def __init__(self, power=1): self.power = power
    def fit(self, X, y): return super().fit(X, y) ** self.power
    @property
    def size(self): return 21

class Scaled:
    def __init__(self, function, by): functools.update_wrapper(self, function); self.by = by
    def __call__(self, x): return self.by * self.__wrapped__(x)
    def first(self): return recursive(1)
    def second(self): return recursive(1)
    @functools.cached_property
    def total(self): return self.by

@dataclasses.dataclass(frozen=True)
class Hidden:
    given: dataclasses.InitVar[int]
    def __post_init__(self, given): vars(self)["kept"] = given

@contextlib.contextmanager
def quiet():
    def inner():
        "Inner words."
    yield

def whole(): return my_settings.ONE, vars(my_settings)

OPTIONS = Options()
MORE = [
    Scaled(lambda x: x, 51), Hidden(52), types.MappingProxyType({"a": 53}), quiet, whole,
    stats.rv_discrete(values=([0, 54], [0.5, 0.5]))(), logging.getLogger(__name__),
    KNeighborsRegressor(1).fit([[0], [1]], [0, 55]),
]

@functools.cache
def cached(k): return k + 100

def recursive(k): return k and recursive(k - 1)

def shifted(by):
    return lambda x: x + by

SHIFT = shifted(5)
PARTIAL = functools.partial(np.quantile, q=0.25)
MODEL = make_pipeline(Lasso(alpha=0.3), Mine())

def method(x, repeats=3, *, tail=0.9):
    '''Old words.'''
    from my_late_helpers import LATE
    from my_package import part
    MORE, part.PART
    total = centre(x) * SCALE  # a comment
    parts = [WEIGHTS * v for v in x], TABLE, NOISE, norm, PAIR, Mode.FAST, OPTIONS, MODEL, LATE
    return total, parts, cached(1), recursive(2), SHIFT, PARTIAL, my_helpers.trim(my_helpers.LEVEL)
"""
FIRST, SECOND = (f"    def {name}(self): return recursive(1)\n" for name in ("first", "second"))


@pytest.fixture
def fingerprint(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "my_package").mkdir()
    files = {
        "my_study": SOURCE,
        "my_helpers": HELPERS,
        "my_late_helpers": "LATE = 41",
        "my_settings": "ONE = 1; TWO = 56",
        "my_package.part": "PART = 57",
    }

    def forget():
        for name in [*files, "my_package"]:
            sys.modules.pop(name, None)

    def take(old="", new=""):
        assert any(old in source for source in files.values())
        for name, source in files.items():
            (tmp_path / f"{name.replace('.', '/')}.py").write_text(source.replace(old, new))
        forget()
        importlib.invalidate_caches()
        linecache.clearcache()
        return Inspector().fingerprint({"method": importlib.import_module("my_study").method})

    yield take
    forget()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("* SCALE", "/ SCALE", "the code of method changed"),
        ("SCALE = 2.0", "SCALE = 2.5", "SCALE changed from 2.0 to 2.5"),
        ("repeats=3", "repeats=4", "default"),
        ("tail=0.9", "tail=0.8", "default tail"),
        ("shifted(5)", "shifted(6)", "SHIFT > by"),
        ("[1.0, 2.0]", "[1.0, 2.0000001]", "WEIGHTS"),
        ("[7, 8]", "[7, 9]", "TABLE"),
        ("df=3", "df=4", "NOISE"),
        ("import norm", "import cauchy as norm", "norm"),
        ("median as", "mean as", "centre"),
        ('x.min(), "high": lambda x: x.max()', 'x.max(), "high": lambda x: x.min()', "PAIR"),
        ("FAST = 31", "FAST = 32", "Mode"),
        ("depth: int = 4", "depth: int = 5", "OPTIONS"),
        ("Options()", "Options(9)", "depth"),
        ("OFFSET = 11", "OFFSET = 12", "OFFSET"),
        ("return 21", "return 22", "size"),
        ("** self.power", "* self.power", "fit"),
        ("alpha=0.3", "alpha=0.4", "alpha changed from 0.3 to 0.4"),
        ("k + 100", "k + 101", "cached"),
        ("q=0.25", "q=0.75", "PARTIAL > q"),
        ("LEVEL = 0.05", "LEVEL = 0.01", "my_helpers.LEVEL"),
        ("x[1:]", "x[2:]", "my_helpers.trim"),
        ("LATE = 41", "LATE = 42", "LATE"),
        ("51", "61", "MORE"),
        ("self.by * self", "self.by + self", "__call__"),
        ("52", "62", "kept changed from 52 to 62"),
        ("53", "63", "MORE"),
        ("54", "64", "distribution"),
        ("55", "65", "MORE"),
        ("56", "66", "my_settings.TWO"),
        ("57", "67", "part.PART"),
    ],
)
def test_a_change_is_found_and_named(fingerprint, old, new, named):
    assert named in "\n".join(differences(fingerprint(), fingerprint(old, new)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# a comment", "# other words"),
        ("Old words.", "New words."),
        ("Inner words.", "New words."),
        (FIRST + SECOND, SECOND + FIRST),
        ("def method", "MORE[0].total\ndef method"),
        ("    '''Old words.'''\n", ""),
        ("def method", "\n\n\ndef method"),
        ("centre(x) * SCALE", "(\n        centre(x)\n        * SCALE\n    )"),
        (', "high"', ',\n    "high"'),
        ("method(x,", "method(x: np.ndarray,"),
        ("UNRELATED = 10", "UNRELATED = 20"),
        ("UNUSED = 1", "UNUSED = 2"),
        ("alpha=0.3", "alpha=0.3, fit_intercept=True"),
    ],
)
def test_comments_layout_and_unused_code_are_no_change(fingerprint, old, new):
    assert differences(fingerprint(), fingerprint(old, new)) == []


def test_a_file_edited_after_import_does_not_vouch_for_the_running_code(fingerprint, tmp_path):
    fingerprint()
    running = sys.modules["my_study"].method
    edited = fingerprint("* SCALE", "/ SCALE")
    assert differences(Inspector().fingerprint({"method": running}), edited)


def test_code_without_source_is_still_compared():
    def typed(source):
        return Inspector().fingerprint({"f": eval(source, {"__name__": "__main__"})})

    assert not differences(typed("lambda x: x + 1"), typed("\n\nlambda x: x+1 # one"))
    assert differences(typed("lambda x: x + 1"), typed("lambda x: x - 1"))


def test_a_notebook_cell_agrees_with_a_script(tmp_path):
    source = "import numpy as np\ndef f(x): return np.mean(x)\n"
    (tmp_path / "cell.py").write_text(source)

    def take(*units):
        namespace = {"__name__": "__main__"}
        for unit in units:
            exec(compile(ast.Module(unit, []), tmp_path / "cell.py", "exec"), namespace)
        return Inspector().fingerprint({"f": namespace["f"]})

    body = ast.parse(source).body
    assert differences(take(body), take(body[:1], body[1:])) == []


def test_code_that_python_writes_is_left_out(fingerprint):
    # It has no source, so it would count as changed under another Python version.
    assert all(len(found) == 2 for item, found in fingerprint().items() if "the code of" in item)


def test_a_library_is_one_under_any_site_packages():
    assert in_library("/software/SciPy-bundle/lib/python3.11/site-packages/numpy/__init__.py")


def test_a_captured_generator_is_refused(fingerprint):
    with pytest.raises(ValueError, match="SCALE is a random generator"):
        fingerprint("SCALE = 2.0", "SCALE = np.random.default_rng(1)")


def test_python_m_and_import_agree(fingerprint, shell):
    report = (
        "if __name__ == '__main__':\n"
        "    import json; from studies.changes.fingerprint import Inspector\n"
        "    print(json.dumps(Inspector().fingerprint({'method': method})))\n"
    )
    imported = fingerprint("my_helpers.LEVEL)\n", f"my_helpers.LEVEL)\n{report}")
    as_main = json.loads(shell.finish(shell.start(sys.executable, "-m", "my_study")))
    assert differences(imported, as_main) == []

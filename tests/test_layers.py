from pathlib import Path

from importlinter.cli import lint_imports


def test_doe_estimators_and_analysis_stand_alone():
    assert lint_imports(str(Path(__file__).parents[1] / "pyproject.toml"), no_cache=True) == 0

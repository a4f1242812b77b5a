from pathlib import Path

from importlinter.cli import lint_imports


def test_the_layout_keeps_its_rules():
    assert lint_imports(str(Path(__file__).parents[1] / "pyproject.toml"), no_cache=True) == 0

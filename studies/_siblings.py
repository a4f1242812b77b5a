"""Our packages have generic names, which a user's own file can take."""

import importlib.util
from pathlib import Path


def check_siblings() -> None:
    """Name the file that would be imported in place of one of our packages."""
    home = Path(__file__).resolve().parent.parent
    for name in ("analysis", "doe", "estimators"):
        spec = importlib.util.find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve().parent != home / name:
            raise ImportError(
                f"{spec.origin} hides simdoe's {name!r} package, which has the same name. "
                f"Rename it, for example to my_{name}."
            )

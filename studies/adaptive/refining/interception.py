"""How a command learns what a study's file asks of `refine`. It loads no library."""

from typing import Any
from weakref import WeakKeyDictionary

# For each study, the arguments that say what to refine.
TO_REFINE: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()

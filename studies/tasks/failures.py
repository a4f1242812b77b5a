"""Errors as text, since an exception may not survive the way from a worker."""

import traceback
from pathlib import Path

_RUNNER = Path(__file__).parent  # its frames tell the user nothing


def message_of(error: BaseException) -> str:
    return storable(f"{type(error).__name__}: {error}")


def traceback_of(error: BaseException) -> str:
    told = traceback.TracebackException.from_exception(error)
    told.stack[:] = [frame for frame in told.stack if Path(frame.filename).parent != _RUNNER]
    return storable("".join(told.format()))


def storable(text: str) -> str:
    return text[:20_000].encode(errors="backslashreplace").decode()

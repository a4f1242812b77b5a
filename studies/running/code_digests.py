"""Digests of one function's code that ignore comments, layout and position in the file."""

import ast
import dis
import functools
import hashlib
import linecache
import sys
import warnings
from collections.abc import Iterator
from types import CodeType


def digest(content: str | bytes | memoryview) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[
        :20
    ]


def code_digests(code: CodeType) -> list[str]:
    """The code is unchanged if either digest is.

    Bytecode is always at hand, but differs between Python versions and with some layouts. The
    syntax tree does neither, but needs the very source that the code was compiled from.
    """
    digests = [f"bytecode {digest(repr((sys.version_info[:2], _bytecode(code))))}"]
    if (source := _source(code)) is not None:
        digests.append(f"source {digest(source)}")
    return digests


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def names_used(code: CodeType, *operations: str) -> list[str]:
    """The names that `operations` act on, inner functions included."""
    steps = (step for inner in nested(code) for step in dis.get_instructions(inner))
    return sorted({step.argval for step in steps if step.opname in operations})


def _bytecode(value: object) -> object:
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if not isinstance(value, CodeType):
        return value
    constants = [_bytecode(constant) for constant in value.co_consts]
    names = value.co_names, value.co_varnames, value.co_freevars
    return value.co_code, value.co_exceptiontable, value.co_argcount, constants, names


def _source(code: CodeType) -> str | None:
    definitions, compiled = _parsed("".join(linecache.getlines(code.co_filename)))
    if code not in compiled:  # the file was edited after it was imported
        return None
    found = [node for node in definitions if _starts(node, code)]
    if len(found) != 1:
        return None
    node = found[0]
    if isinstance(node, ast.Lambda):
        body = [ast.unparse(node.body)]
    else:
        body = [ast.unparse(line) for line in node.body[ast.get_docstring(node) is not None :]]
    return repr(([arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)], body))


def _starts(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first_line = min(part.lineno for part in [node, *node.decorator_list])
        return (node.name, first_line) == (code.co_name, code.co_firstlineno)
    # Several lambdas may share a line, so compare the exact span of the body.
    body = node.body
    span = body.lineno, body.end_lineno, body.col_offset, body.end_col_offset
    is_here = code.co_name == "<lambda>" and node.lineno == code.co_firstlineno
    return is_here and span in set(code.co_positions())


@functools.lru_cache(maxsize=32)
def _parsed(source: str) -> tuple[list[ast.FunctionDef | ast.Lambda], set[CodeType]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            module = compile(tree, "", "exec", dont_inherit=True)
    except SyntaxError:
        return [], set()
    found = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    return found, set(nested(module))

"""Digests of one function's code that ignore comments, layout and position in the file."""

import __future__

import ast
import dis
import functools
import hashlib
import itertools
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


def names_used_whole(code: CodeType) -> set[str]:
    """The outer names that the code hands on, and doesn't only take attributes from."""
    steps = (step for inner in nested(code) for step in dis.get_instructions(inner))
    return {
        step.argval
        for step, after in itertools.pairwise(s for s in steps if s.opname != "EXTENDED_ARG")
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF")
        and not after.opname.endswith(("_ATTR", "_METHOD"))
    }


def _bytecode(value: object) -> object:
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if not isinstance(value, CodeType):
        return value
    constants = [_bytecode(constant) for constant in value.co_consts]
    names = value.co_names, value.co_varnames, value.co_freevars
    return value.co_code, value.co_exceptiontable, value.co_argcount, constants, names


def _source(code: CodeType) -> str | None:
    linecache.checkcache(code.co_filename)  # the module may have been reloaded
    flags = code.co_flags & __future__.annotations.compiler_flag
    definitions, compiled = _parsed("".join(linecache.getlines(code.co_filename)), flags)
    if code not in compiled:  # the file was edited after it was imported
        return None
    found = [node for node in definitions if _starts(node, code)]
    if len(found) != 1:
        return None
    node = found[0]
    body = [
        ast.unparse(line) for line in (node.body if isinstance(node.body, list) else [node.body])
    ]
    return repr(([arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)], body))


def _starts(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first_line = (node.decorator_list[0] if node.decorator_list else node).lineno
        return (node.name, first_line) == (code.co_name, code.co_firstlineno)
    # Several lambdas may share a line, so compare the exact span of the body.
    body = node.body
    span = body.lineno, body.end_lineno, body.col_offset, body.end_col_offset
    is_here = code.co_name == "<lambda>" and node.lineno == code.co_firstlineno
    return is_here and span in set(code.co_positions())


@functools.lru_cache(maxsize=32)
def _parsed(source: str, flags: int) -> tuple[list[ast.FunctionDef | ast.Lambda], set[CodeType]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            # A notebook compiles each statement alone, which gives other bytecode.
            units = [tree, *(ast.Module([statement], []) for statement in tree.body)]
            modules = [compile(unit, "", "exec", flags, dont_inherit=True) for unit in units]
    except SyntaxError:
        return [], set()
    found = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return found, {code for module in modules for code in nested(module)}

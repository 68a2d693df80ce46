"""What a command's method can return, read from its source."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from functools import cache
from typing import Any


def returned_values(function: Any) -> list[ast.expr] | None:
    """The values of its return statements, with a tuple's members one by one. None if there is no source."""
    try:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    except (OSError, SyntaxError, TypeError, ValueError):
        return None
    return list(_returned(definition)) if isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef) else None


@cache
def can_say_yes(function: Any) -> bool:
    """If that can't be told, it can: a missing answer is then a refusal."""
    values = returned_values(function)
    if values is None:
        return getattr(function, "__annotations__", {}).get("return", bool) not in (None, "None")
    return not all(isinstance(value, ast.Constant) and not value.value for value in values)


def _returned(node: ast.AST) -> Iterator[ast.expr]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return) and child.value:
            yield from child.value.elts if isinstance(child.value, ast.Tuple) else [child.value]
        elif not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield from _returned(child)

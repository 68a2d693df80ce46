"""The syntax tree of a function, and whether it is the project's own."""

import ast
import linecache
import os
import site
import sysconfig
import warnings
from collections import defaultdict
from collections.abc import Iterator
from types import FunctionType
from typing import TypeAlias

from flowx_django.codec.failures import PACKAGE

FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_LIBRARIES = (
    PACKAGE,
    "<frozen ",
    *(os.path.join(path, "") for path in (sysconfig.get_path("stdlib"), site.getusersitepackages())),
    *(os.path.join(path, "") for path in site.getsitepackages() if path.endswith("-packages")),
)


def is_library(file: str) -> bool:
    return file.startswith(_LIBRARIES)


class Sources:
    """Parses each file once."""

    def __init__(self) -> None:
        self._files: dict[str, dict[tuple[int, str], list[FunctionNode]]] = {}

    def find(self, function: FunctionType) -> FunctionNode | None:
        code = function.__code__
        if code.co_filename not in self._files:
            self._files[code.co_filename] = _index(function)
        found = self._files[code.co_filename].get((code.co_firstlineno, code.co_name), [])
        return found[0] if len(found) == 1 else None


def _index(function: FunctionType) -> dict[tuple[int, str], list[FunctionNode]]:
    file = function.__code__.co_filename
    linecache.checkcache(file)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse("".join(linecache.getlines(file, function.__globals__)))
    except SyntaxError:  # edited since it was imported
        return {}
    index: dict[tuple[int, str], list[FunctionNode]] = defaultdict(list)
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            index[node.lineno, "<lambda>"].append(node)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            index[line, node.name].append(node)
    return dict(index)


def assigned_names(node: ast.AST) -> Iterator[str]:
    for child in ast.walk(node):
        if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            yield child.id


def fills_a_cache(function: FunctionNode, assignment: ast.Assign, target: ast.expr) -> bool:
    """Whether the function looks for a value in the place that it then fills, which changes no outcome."""
    slot = ast.unparse(target)
    probes = {f"{slot} is None", f"{slot} is not None", f"not {slot}"}
    if isinstance(target, ast.Subscript):
        table, key = ast.unparse(target.value), ast.unparse(target.slice)
        probes |= {f"{key} in {table}", f"{key} not in {table}", f"{table}.get({key})", slot}
    earlier = (node for node in ast.walk(function) if isinstance(node, ast.expr) and node.lineno < assignment.lineno)
    return slot not in ast.unparse(assignment.value) and any(ast.unparse(node) in probes for node in earlier)


def excerpt(node: ast.AST, limit: int = 60) -> str:
    text = ast.unparse(node)
    return text if len(text) <= limit else text[: limit - 3] + "..."

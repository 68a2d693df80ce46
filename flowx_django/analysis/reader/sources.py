"""The syntax tree of a function, and whether it is the project's own."""

import ast
import glob
import linecache
import os
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from functools import cached_property
from types import FunctionType
from typing import TypeAlias

from flowx_django.codec.failures import PACKAGE

FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Sources:
    """Parses each file once."""

    def __init__(self) -> None:
        self._files: dict[str, _File] = {}
        installed = [path for path in sys.path if path and glob.glob("*.dist-info", root_dir=path)]
        folders = (os.path.join(path, "") for path in (sysconfig.get_path("stdlib"), *installed))
        self._libraries = (PACKAGE, "<frozen ", *folders)

    def is_library(self, file: str) -> bool:
        return file.startswith(self._libraries)

    def find(self, function: FunctionType) -> FunctionNode | None:
        code = function.__code__
        if code.co_filename not in self._files:
            self._files[code.co_filename] = _File(_parse(function))
        file = self._files[code.co_filename]
        if code.co_name != "<lambda>":
            return file.functions.get((code.co_firstlineno, code.co_name))
        found = [node for node in file.lambdas if node.lineno == code.co_firstlineno]
        return found[0] if len(found) == 1 else None


class _File:
    def __init__(self, tree: ast.AST) -> None:
        self._tree = tree
        self.functions = {
            (node.decorator_list[0].lineno if node.decorator_list else node.lineno, node.name): node
            for node in _statements(tree)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        }

    @cached_property
    def lambdas(self) -> list[ast.Lambda]:
        return [node for node in ast.walk(self._tree) if isinstance(node, ast.Lambda)]


def _parse(function: FunctionType) -> ast.AST:
    file = function.__code__.co_filename
    linecache.checkcache(file)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse("".join(linecache.getlines(file, function.__globals__)))
    except SyntaxError:  # edited since it was imported
        return ast.Pass()


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Several times faster than `ast.walk`, because it leaves out expressions."""
    for part in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, part, ()):
            yield child
            yield from _statements(child)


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

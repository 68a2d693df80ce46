"""Running a Python block, and checking the outcomes that its comments state. CONTRIBUTING.md has the convention."""

import ast
import builtins
import io
import pkgutil
import re
import symtable
import tokenize
from contextlib import suppress
from dataclasses import dataclass

import pytest


@dataclass
class Raises:
    name: str


def run(source, page, namespace, after_each=lambda: None):
    stated = outcomes(source)
    for statement in ast.parse(source, page).body:
        if statement.end_lineno in stated:
            _check(statement, stated[statement.end_lineno], page, namespace)
        else:
            _execute(statement, page, namespace)
        after_each()


def outcomes(source):
    """By line: what the comment after a top-level expression says that it comes to."""
    lines = {statement.end_lineno for statement in ast.parse(source).body if isinstance(statement, ast.Expr)}
    stated = {}
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT and token.start[0] in lines:
            comment = token.string.lstrip("# ")
            raises = re.fullmatch(r"raises (\w+)", comment)
            with suppress(SyntaxError, ValueError):
                stated[token.start[0]] = Raises(raises[1]) if raises else ast.literal_eval(comment)
    return stated


def lacks(source, namespace):
    """The names and modules that the block needs and doesn't have. If there are any, it is a fragment."""
    tree, table = ast.parse(source), symtable.symtable(source, "block", "exec")
    defined = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_imported()}
    extended = {ast.unparse(node.target) for node in tree.body if isinstance(node, ast.AugAssign)}
    needed = (set(_globals_used(table)) - defined) | set(filter(str.isidentifier, extended))
    missing = needed - namespace.keys() - vars(builtins).keys()
    for module, _ in _imports(tree):
        try:
            pkgutil.resolve_name(f"{module}:")
        except (ImportError, ValueError):
            missing.add(module)
    return missing


def resolve_flowx_imports(source, page):
    for module, statement in _imports(ast.parse(source, page)):
        if module.startswith("flowx"):
            _execute(statement, page, {})


def _check(statement, expected, page, namespace):
    code = compile(ast.Expression(statement.value), page, "eval")
    where = f"{page}:{statement.lineno}"
    if isinstance(expected, Raises):
        with pytest.raises(Exception) as raised:  # noqa: PT011
            eval(code, namespace)
        assert raised.typename == expected.name, f"{where} raised {raised.value!r}, not {expected.name}"
    else:
        value = eval(code, namespace)
        assert value == expected, f"{where} is {value!r}, not {expected!r}"


def _execute(statement, page, namespace):
    exec(compile(ast.Module([statement], []), page, "exec"), namespace)


def _globals_used(table):
    yield from (symbol.get_name() for symbol in table.get_symbols() if symbol.is_global() and symbol.is_referenced())
    for child in table.get_children():
        yield from _globals_used(child)


def _imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield "." * node.level + (node.module or ""), node
        elif isinstance(node, ast.Import):
            yield from ((alias.name, node) for alias in node.names)

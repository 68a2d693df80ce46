"""Statements: which of them can run, and what each name holds after them."""

import ast
import importlib
import importlib.util
import sys
from collections.abc import MutableMapping, MutableSequence, MutableSet, Sequence
from contextlib import ExitStack, suppress

from flowx_django.analysis.outline import Block, Danger, Handler, Jump, Shape
from flowx_django.analysis.reader.catalogue import PACKAGES
from flowx_django.analysis.reader.expressions import Expressions
from flowx_django.analysis.reader.members import member
from flowx_django.analysis.reader.scopes import Names, merge
from flowx_django.analysis.reader.sources import assigned_names, excerpt
from flowx_django.analysis.reader.values import (
    SAGA,
    UNKNOWN,
    Arguments,
    Items,
    Known,
    Made,
    Value,
    as_items,
    either,
    is_constant,
    is_instance,
    known,
)

CONTAINERS = (MutableSequence, MutableSet, MutableMapping)
_JUMPS = {ast.Return: Jump.RETURN, ast.Raise: Jump.RAISE, ast.Break: Jump.BREAK, ast.Continue: Jump.CONTINUE}


class Statements(Expressions):
    """The methods that return a bool say whether control can reach the next statement."""

    def run(self, statements: Sequence[ast.stmt]) -> bool:
        reachable, goes_on = self.reachable, True
        for statement in statements:
            if not self._statement(statement):
                self.reachable = goes_on = False
        self.reachable = reachable
        return goes_on

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Expr():
                self.evaluate(node.value)
            case ast.Assign():
                value = self.evaluate(node.value)
                for target in node.targets:
                    self.assign(target, value, node)
            case ast.AnnAssign() if node.value:
                self.assign(node.target, self.evaluate(node.value), node)
            case ast.AugAssign():
                self._update(node)
            case ast.Delete():
                for target in node.targets:
                    self.assign(target, UNKNOWN, node)
            case ast.If():
                return self._if(node)
            case ast.Match():
                return self._match(node)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.Try() | ast.TryStar():
                return self._try(node)
            case ast.With() | ast.AsyncWith():
                return self._with(node)
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                self._jump(node)
                return False
            case ast.Assert():
                self.errors.add(AssertionError)
                self.test(node.test)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._define(node)
            case ast.ClassDef():
                self.scope.names[node.name] = UNKNOWN
            case ast.Global() | ast.Nonlocal():
                self.scope.outer.update(dict.fromkeys(node.names, isinstance(node, ast.Global)))
            case ast.Import() | ast.ImportFrom():
                self.errors.add(ImportError)
                self.scope.names.update(self._imported(node, alias) for alias in node.names)
        return True

    def _jump(self, node: ast.Return | ast.Raise | ast.Break | ast.Continue) -> None:
        if isinstance(node, ast.Return):
            value = self.evaluate(node.value)
            if self.reachable:
                self.scope.returned.append(value)
        elif isinstance(node, ast.Raise):
            self.errors.add(BaseException)
            self.evaluate(node.exc)
        self.outline.append(_JUMPS[type(node)])

    def _update(self, node: ast.AugAssign) -> None:
        old, operand = self.evaluate(node.target), self.evaluate(node.value)
        if isinstance(old, Known) and is_instance(old, CONTAINERS):
            self.hazard(Danger.SHARED_STATE, node)
        else:
            self.assign(node.target, self.combine(old, node.op, operand), node)

    def _define(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        function: Value = self.closure(node)
        for decorator in reversed(node.decorator_list):
            function = self.call(self.evaluate(decorator), Arguments([function]), decorator)
        self.scope.names[node.name] = function

    def _side(self, block: Block, label: str, body: Sequence[ast.stmt], possible: bool = True) -> list[Names]:
        """Read one alternative. Returns the names after it, unless control never gets there."""
        before, self.scope.names = self.scope.names, dict(self.scope.names)
        with self.branch(block, label, possible):
            goes_on = self.run(body)
        after, self.scope.names = self.scope.names, before
        return [after] if possible and goes_on else []

    def _join(self, sides: list[Names]) -> bool:
        if sides:
            self.scope.names = merge(sides)
        return bool(sides)

    def _if(self, node: ast.If) -> bool:
        verdict = self.test(node.test)
        block = self.block(Shape.CHOICE, node.test)
        sides = self._side(block, "yes", node.body, verdict is not False)
        return self._join(sides + self._side(block, "no", node.orelse, not verdict))

    def _match(self, node: ast.Match) -> bool:
        subject, sides, settled = self.evaluate(node.subject), [], False
        block = self.block(Shape.CHOICE, node.subject)
        for case in node.cases:
            for part in ast.walk(case.pattern):
                if name := getattr(part, "name", None) or getattr(part, "rest", None):
                    self.scope.names[name] = UNKNOWN
            matches = self._matches(subject, case.pattern)
            if case.guard and matches is not False and (guard := self.test(case.guard)) is not True:
                matches = guard
            sides += self._side(block, excerpt(case.pattern), case.body, not settled and matches is not False)
            settled = settled or matches is True
        return self._join(sides if settled else sides + self._side(block, "otherwise", []))

    def _matches(self, subject: Value, pattern: ast.pattern) -> bool | None:
        if isinstance(pattern, ast.MatchValue) and is_constant(subject):
            wanted = self.evaluate(pattern.value)
            return bool(subject.object == wanted.object) if is_constant(wanted) else None
        return True if isinstance(pattern, ast.MatchAs) and pattern.pattern is None else None

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        element = UNKNOWN if isinstance(node, ast.While) else self.element(self.evaluate(node.iter), node.iter)
        # The body is read once, so whatever it assigns may hold anything when a turn begins.
        for name in self.scope.names.keys() & assigned_names(node):
            self.scope.names[name] = either([self.scope.names[name], UNKNOWN])
        before = dict(self.scope.names)
        with self.branch(self.block(Shape.LOOP, node.test if isinstance(node, ast.While) else node.iter)):
            if isinstance(node, ast.While):
                self.test(node.test)
            else:
                self.assign(node.target, element, node.iter)
            self.run(node.body)
        self._join([before, self.scope.names])
        self.run(node.orelse)

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        block, before = self.block(Shape.TRY), dict(self.scope.names)
        first_use, around, self.errors = len(self.reading.uses), self.errors, set()
        with self.branch(block):
            goes_on = self.run(node.body)
            uses, errors, self.errors = self.reading.uses[first_use:], self.errors, around | self.errors
            interrupted = merge([before, self.scope.names])
            goes_on = self.run(node.orelse) and goes_on
        sides = [self.scope.names] if goes_on else []
        self.scope.names = interrupted
        for handler in node.handlers:
            caught = self.evaluate(handler.type)
            for option in items.elements if (items := as_items(caught)) else [caught]:
                if uses and (cls := known(option, type)) and issubclass(cls, BaseException):
                    self.reading.handlers.append(Handler(*self.place(handler), cls, uses, errors))
            if handler.name:
                self.scope.names[handler.name] = UNKNOWN
            sides += self._side(block, f"except {excerpt(handler.type)}" if handler.type else "except", handler.body)
        goes_on = self._join(sides)
        return self.run(node.finalbody) and goes_on

    def _with(self, node: ast.With | ast.AsyncWith) -> bool:
        with ExitStack() as blocks:
            for item in node.items:
                entered = self.enter(self.evaluate(item.context_expr), item.context_expr)
                if entered is SAGA:
                    blocks.enter_context(self.branch(self.block(Shape.SAGA)))
                if item.optional_vars:
                    self.assign(item.optional_vars, entered, item.context_expr)
            # A context manager may swallow what is raised in it.
            return self.run(node.body) or not isinstance(node.body[-1], ast.Return)

    def enter(self, manager: Value, node: ast.AST) -> Value:
        if manager is SAGA:
            return SAGA
        if isinstance(manager, Items):  # what a @contextmanager yields
            return either(manager.elements)
        entered = self.call(member(manager, "__enter__"), Arguments(), node)
        return manager if entered is UNKNOWN and isinstance(manager, Made) else entered

    def _imported(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> tuple[str, Value]:
        if isinstance(node, ast.Import):
            module, root = self._module(alias.name), alias.name.partition(".")[0]
            return (alias.asname, module) if alias.asname else (root, self._module(root))
        path = "." * node.level + (node.module or "")
        found = member(self._module(path), alias.name)
        if not isinstance(found, Known):
            found = self._module(f"{path}.{alias.name}" if node.module else path + alias.name)
        return alias.asname or alias.name, found

    def _module(self, path: str) -> Value:
        """Imports the project's modules and the catalogue's. Any other library may be slow, and would tell nothing."""
        with suppress(Exception):  # the body would raise the same, and may be ready for it
            path = importlib.util.resolve_name(path, self.scope.function.__globals__.get("__package__"))
            if path not in sys.modules and self._worth_importing(path.partition(".")[0]):
                importlib.import_module(path)
                self.shared.catalogue.refresh()
            return Known(sys.modules[path])
        return UNKNOWN

    def _worth_importing(self, package: str) -> bool:
        spec = importlib.util.find_spec(package)
        places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
        return package in PACKAGES or any(self.is_own(place, package) for place in places)

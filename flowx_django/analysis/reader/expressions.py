"""Expressions, and the assignments that they can hold."""

import ast
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import ExitStack

from asgiref.local import Local
from django.core.cache import CacheHandler
from django.core.cache.backends.base import BaseCache
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model, QuerySet
from django.db.models.query import RawQuerySet
from django.db.utils import ConnectionHandler

from flowx_django.analysis.outline import Danger, Shape
from flowx_django.analysis.reader.members import Property, member
from flowx_django.analysis.reader.recorder import Recorder
from flowx_django.analysis.reader.sources import FunctionNode, fills_a_cache
from flowx_django.analysis.reader.values import (
    NONE,
    SUPPLIED,
    UNKNOWN,
    Arguments,
    Closure,
    Instance,
    Items,
    Known,
    Made,
    Value,
    as_items,
    class_of,
    either,
    is_constant,
    is_instance,
    known,
    options,
    truth,
)
from flowx_django.codec.references import RowReference

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
_PER_THREAD = (threading.local, Local)  # a current tenant, say, which every replay must set again
_HANDED_OUT: dict[type | None, Value] = {
    ConnectionHandler: Instance(BaseDatabaseWrapper),
    CacheHandler: Instance(BaseCache),
}


class Expressions(Recorder, ABC):
    @abstractmethod
    def call(self, callee: Value, arguments: Arguments, node: ast.AST) -> Value: ...

    def evaluate(self, node: ast.expr | None) -> Value:
        match node:
            case None:
                return NONE
            case ast.Name():
                return self.scope.look_up(node.id)
            case ast.Constant():
                return Known(node.value)
            case ast.Attribute():
                return self.attribute(self.evaluate(node.value), node.attr, node)
            case ast.Call():
                return self.call(self.evaluate(node.func), self._arguments(node), node)
            case ast.Subscript():
                return self._subscript(node)
            case ast.Tuple() | ast.List() | ast.Set():
                given = self._positional(node.elts)
                return Items(list(given), exact=not given.spread and not isinstance(node, ast.Set))
            case ast.Dict():
                self._evaluate_all(node.keys)
                values = zip(node.keys, self._evaluate_all(node.values), strict=True)
                return Items([value if key else UNKNOWN for key, value in values], mapping=True)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.Lambda():
                return self.closure(node)
            case ast.IfExp():
                return self._conditional(node)
            case ast.BoolOp():
                return self._short_circuit(node)
            case ast.Compare():
                return self._compare(node)
            case ast.UnaryOp(op=ast.Not()):
                verdict = self.test(node.operand)
                return UNKNOWN if verdict is None else Known(not verdict)
            case ast.BinOp():
                return self.combine(self.evaluate(node.left), node.op, self.evaluate(node.right))
            case ast.NamedExpr():
                value = self.evaluate(node.value)
                self.assign(node.target, value, node)
                return value
            case ast.Yield():
                self.errors.add(BaseException)
                self.scope.yielded.append(self.evaluate(node.value))
            case _:
                self._evaluate_all(child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
        return UNKNOWN

    def test(self, node: ast.expr) -> bool | None:
        return truth(self.consume(self.evaluate(node), node))

    def consume(self, value: Value, node: ast.AST) -> Value:
        """A queryset is free to build, and runs its query here."""
        if is_instance(value, (QuerySet, RawQuerySet)):
            self.hazard(Danger.QUERY, node)
        return value

    def element(self, collection: Value, node: ast.AST) -> Value:
        self.consume(collection, node)
        found = [as_items(option) for option in options(collection)]
        return either(either(items.elements) if items and not items.mapping else UNKNOWN for items in found)

    def attribute(self, owner: Value, name: str, node: ast.AST) -> Value:
        owners = [option for option in options(owner) if option != NONE]
        if len(owners) != 1:
            # The code may tell them apart in ways that aren't followed, so nothing is held against any one.
            with self.only_if(False):
                return either(self.attribute(option, name, node) for option in owners)
        owner = owners[0]
        if isinstance(owner, Instance) and owner.stored and issubclass(owner.cls, Model):
            if not hasattr(RowReference, name):
                self.hazard(Danger.ROW_FIELD, node)
            owner = Instance(owner.cls)
        if not isinstance(owner, Known):
            self.errors.add(AttributeError)
        found = member(owner, name)
        return self.call(found.getter, Arguments(), node) if isinstance(found, Property) else found

    def combine(self, left: Value, operator: ast.operator, right: Value) -> Value:
        self.errors.update((ArithmeticError, TypeError))
        if isinstance(operator, ast.Add) and (first := as_items(left)):
            second = as_items(right)
            return Items(first.elements + (second.elements if second else [UNKNOWN]))
        cls = class_of(left)
        if cls and isinstance(operator, ast.Div) and cls.__module__.startswith("pathlib"):
            return Instance(cls)
        return UNKNOWN

    def closure(self, node: FunctionNode) -> Closure:
        spec = node.args
        positional = [*spec.posonlyargs, *spec.args]
        pairs = [
            *zip(reversed(positional), reversed(spec.defaults), strict=False),
            *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
        ]
        return Closure(node, self.scope, {name.arg: self.evaluate(default) for name, default in pairs if default})

    def assign(self, target: ast.expr, value: Value, statement: ast.AST) -> None:
        match target:
            case ast.Name():
                if self.scope.assign(target.id, value):
                    self._write_shared(target, statement)
            case ast.Tuple() | ast.List():
                self.errors.update((ValueError, TypeError))
                self.consume(value, statement)
                for index, part in enumerate(target.elts):
                    parts = (_unpacked(option, index, target.elts) for option in options(value))
                    self.assign(part, either(parts), statement)
            case ast.Starred():
                self.assign(target.value, UNKNOWN, statement)
            case ast.Attribute() | ast.Subscript():
                owner = self.evaluate(target.value)
                if isinstance(target, ast.Subscript):
                    self.evaluate(target.slice)
                if isinstance(owner, Known) and not is_instance(owner, _PER_THREAD):
                    self._write_shared(target, statement)
                elif isinstance(owner, Items):
                    owner.elements.append(value)
                    owner.exact = False
                elif isinstance(owner, Made) and isinstance(target, ast.Attribute):
                    owner.attributes[target.attr] = either([owner.attributes.get(target.attr, value), value])

    def _write_shared(self, target: ast.expr, statement: ast.AST) -> None:
        helper = self.scope.node if self.origin else None
        if not (helper and isinstance(statement, ast.Assign) and fills_a_cache(helper, statement, target)):
            self.hazard(Danger.SHARED_STATE, statement)

    def _evaluate_all(self, nodes: Iterable[ast.expr | None]) -> list[Value]:
        return [self.evaluate(node) for node in nodes]

    def _positional(self, nodes: list[ast.expr]) -> Arguments:
        arguments = Arguments()
        for node in nodes:
            if not isinstance(node, ast.Starred):
                (arguments.spread or arguments.positional).append(self.evaluate(node))
                continue
            collection = self.evaluate(node.value)
            items = as_items(collection)
            if items and items.exact:
                (arguments.spread or arguments.positional).extend(items.elements)
            else:
                arguments.spread.append(self.element(collection, node))
        return arguments

    def _arguments(self, node: ast.Call) -> Arguments:
        arguments = self._positional(node.args)
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                arguments.keywords[keyword.arg] = value
            elif isinstance(value, Arguments):
                arguments.keywords.update(value.keywords)
                arguments.spread.extend(value.spread)
            else:
                arguments.spread.append(UNKNOWN)
        return arguments

    def _subscript(self, node: ast.Subscript) -> Value:
        self.errors.update((LookupError, TypeError))
        owner, key = self.evaluate(node.value), self.evaluate(node.slice)
        if isinstance(node.slice, ast.Slice):
            items = as_items(owner)
            return Items([*items.elements, UNKNOWN]) if items else owner if is_instance(owner, QuerySet) else UNKNOWN
        if is_constant(key):
            self.consume(owner, node)
        return _HANDED_OUT.get(class_of(owner)) or pick(owner, key)

    def _comprehension(self, node: Comprehension) -> Value:
        names = dict(self.scope.names)
        with ExitStack() as loops:
            for loop in node.generators:
                self.assign(loop.target, self.element(self.evaluate(loop.iter), loop.iter), loop.iter)
                loops.enter_context(self.branch(self.block(Shape.LOOP, loop.iter)))
                for condition in loop.ifs:
                    loops.enter_context(self.only_if(self.test(condition) is not False))
            parts = self._evaluate_all([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
        self.scope.names = names
        return Items(parts[-1:], mapping=isinstance(node, ast.DictComp))

    def _conditional(self, node: ast.IfExp) -> Value:
        verdict, results = self.test(node.test), []
        block = self.block(Shape.CHOICE, node.test)
        for label, side, possible in (("yes", node.body, verdict is not False), ("no", node.orelse, not verdict)):
            with self.branch(block, label, possible):
                value = self.evaluate(side)
            if possible:
                results.append(value)
        return either(results)

    def _short_circuit(self, node: ast.BoolOp) -> Value:
        stops_at, stopped, results = isinstance(node.op, ast.Or), False, []
        for operand in node.values:
            with self.only_if(not stopped):
                value = self.evaluate(operand)
            verdict = truth(value)
            if not stopped and (verdict in (None, stops_at) or operand is node.values[-1]):
                results.append(value)
            stopped = stopped or verdict is stops_at
        return either(results)

    def _compare(self, node: ast.Compare) -> Value:
        left, *others = self._evaluate_all([node.left, *node.comparators])
        right, operator = others[0], node.ops[0]
        if isinstance(operator, ast.In | ast.NotIn):
            self.consume(right, node)
        if len(others) > 1 or not isinstance(operator, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
            return UNKNOWN
        if is_constant(left) and is_constant(right):
            same = left.object == right.object
        elif right == NONE and (left is SUPPLIED or class_of(left) or truth(left)):
            same = False
        else:
            return UNKNOWN
        return Known(same == isinstance(operator, ast.Is | ast.Eq))


def pick(collection: Value, key: Value) -> Value:
    """`collection[key]`."""
    table, index, items = known(collection, dict), known(key, int), as_items(collection)
    if table is not None and is_constant(key):
        return Known(dict.get(table, key.object)) if dict.__contains__(table, key.object) else UNKNOWN
    if items is None:
        return UNKNOWN
    if items.exact and index is not None and 0 <= index < len(items.elements):
        return items.elements[index]
    return either(items.elements if isinstance(collection, Known) else [*items.elements, UNKNOWN])


def _unpacked(value: Value, index: int, targets: list[ast.expr]) -> Value:
    items = as_items(value)
    return items.elements[index] if items and items.exact and len(items.elements) == len(targets) else UNKNOWN

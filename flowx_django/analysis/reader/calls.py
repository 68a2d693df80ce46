"""Calls: of the project's code, which is followed, and of libraries, which are looked up."""

import ast
import contextlib
import dataclasses
import functools
import inspect
import logging
import random
from collections.abc import Iterator
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any

from celery.canvas import Signature
from celery.local import Proxy
from django.contrib.auth import get_user_model
from django.db.models import QuerySet
from django.db.models.manager import BaseManager
from django.db.models.query import RawQuerySet

from flowx_django.analysis.outline import Danger, Shape
from flowx_django.analysis.reader.catalogue import RANDOM_METHODS
from flowx_django.analysis.reader.expressions import pick
from flowx_django.analysis.reader.helpers import Helpers
from flowx_django.analysis.reader.members import member, owner_class
from flowx_django.analysis.reader.statements import CONTAINERS
from flowx_django.analysis.reader.values import (
    UNKNOWN,
    Arguments,
    Closure,
    Either,
    Instance,
    Items,
    Known,
    Made,
    Method,
    Partial,
    Super,
    Value,
    as_items,
    class_of,
    either,
    is_a,
    is_instance,
    known,
)
from flowx_django.definitions.calls import Definition

_MUTATORS = frozenset(
    {"append", "appendleft", "add", "insert", "extend", "extendleft", "update", "setdefault", "subtract"}
    | {"pop", "popleft", "popitem", "remove", "discard", "clear", "sort", "reverse", "rotate"}
)
_RANDOM_METHODS = frozenset(RANDOM_METHODS.split())
_COPIES = frozenset(map(Known, (list, tuple, set, frozenset, sorted, reversed, iter)))
_CONSUMERS = frozenset(map(Known, (len, bool, sum, any, all, min, max, dict, zip))) | _COPIES
_TAKE_A_KEY = frozenset(map(Known, (sorted, min, max)))


class Calls(Helpers):
    def call(self, callee: Value, arguments: Arguments, node: ast.AST) -> Value:
        match callee:
            case Either():
                return self._call_any(callee, arguments, node)
            case Closure():
                return self.follow_closure(callee, arguments, node)
            case Partial(function, first):
                merged = Arguments(arguments.positional, first.keywords | arguments.keywords, arguments.spread)
                merged.spread = [*first.spread, *merged.spread]
                return self.call(function, merged.after(*first.positional), node)
            case Method():
                return self._call_method(callee, arguments, node)
            case Known():
                return self._call_object(callee, arguments, node)
            case Made() | Instance():
                return self.call(member(callee, "__call__"), arguments, node)
        if not isinstance(getattr(node, "func", None), ast.Attribute):
            self.lose_track()
        return self._opaque(arguments)

    def _call_any(self, callee: Either, arguments: Arguments, node: ast.AST) -> Value:
        block, results = self.block(Shape.CHOICE, getattr(node, "func", None)), []
        for option in callee.options:
            with self.branch(block):
                results.append(self.call(option, arguments, node))
        return either(results)

    def _opaque(self, arguments: Arguments) -> Value:
        self.errors.add(BaseException)
        if any(isinstance(value, Closure | Partial) or is_instance(value, Definition) for value in arguments):
            self.lose_track()
        return UNKNOWN

    def _own_function(self, value: Value) -> FunctionType | None:
        """The project's function, from under any decorators that libraries have put on it."""
        for _ in range(10):
            if not isinstance(value, Known):
                break
            thing = value.object
            if is_a(thing, FunctionType) and self.is_own(thing.__code__.co_filename, thing.__globals__.get("__name__")):
                return thing
            value = member(value, "__wrapped__")
        return None

    def _call_object(self, callee: Known, arguments: Arguments, node: ast.AST) -> Value:
        thing = callee.object
        if danger := self.shared.catalogue.of_function(thing, arguments):
            self.hazard(danger, node)
            return self._opaque(arguments)
        if is_a(thing, MethodType):
            name = getattr(thing.__func__, "__name__", "")
            return self.call(Method(Known(thing.__self__), name, Known(thing.__func__)), arguments, node)
        if is_a(thing, BuiltinMethodType) and not is_a(thing.__self__, ModuleType):
            return self.call(Method(Known(thing.__self__), thing.__name__), arguments, node)
        if is_a(thing, functools.partial):
            first = Arguments([*map(Known, thing.args)], {name: Known(it) for name, it in thing.keywords.items()})
            return self.call(Partial(Known(thing.func), first), arguments, node)
        if function := self._own_function(callee):
            return self.follow(function, arguments, node)
        if result := self._call_builtin(callee, arguments, node):
            self.errors.add(BaseException)
            return result
        if is_a(thing, type):
            return self._construct(thing, arguments, node)
        if is_a(thing, FunctionType) or is_a(thing, BuiltinMethodType):
            return self._opaque(arguments)
        return self._call_method(member(callee, "__call__"), arguments, node)

    def _call_builtin(self, callee: Known, arguments: Arguments, node: ast.AST) -> Value | None:
        function = callee.object
        first, second, *_ = (*arguments.positional, UNKNOWN, UNKNOWN)
        if callee in _TAKE_A_KEY and "key" in arguments.keywords:
            self.call(arguments.keywords["key"], Arguments([UNKNOWN]), node)
        if callee in _COPIES:
            return Items([self.element(first, node)] if arguments.positional else [])
        if callee in _CONSUMERS:
            self.consume(first, node)
            return UNKNOWN
        if function is enumerate:
            return Items([Items([UNKNOWN, self.element(first, node)], exact=True)])
        if function is map:
            elements = [self.element(collection, node) for collection in arguments.positional[1:]]
            with self.branch(self.block(Shape.LOOP, node)):
                return Items([self.call(first, Arguments(elements), node)])
        if function is functools.partial:
            return Partial(first, Arguments(arguments.positional[1:], arguments.keywords, arguments.spread))
        if function is functools.wraps:
            return Known(_unchanged)
        if function is _unchanged or function is contextlib.contextmanager:
            return first
        if function is next and isinstance(first, Known) and is_instance(first, Iterator):
            self.hazard(Danger.SHARED_STATE, node)
        if function is setattr and isinstance(first, Known):
            self.hazard(Danger.SHARED_STATE, node)
        if function is getattr and len(arguments.positional) == 2 and (name := known(second, str)):
            return self.attribute(first, name, node)
        if function is isinstance:
            return _isinstance(first, second)
        if function is super and (cls := known(self.scope.look_up("__class__"), type)):
            return Super(self.scope.receiver, cls)
        if function is get_user_model:
            return Known(get_user_model())
        return Instance(logging.Logger) if function is logging.getLogger else None

    def _construct(self, cls: type, arguments: Arguments, node: ast.AST) -> Value:
        made = Made(cls)
        if dataclasses.is_dataclass(cls):
            for index, field in enumerate(field for field in dataclasses.fields(cls) if field.init):
                given = arguments.get(index, field.name)
                if given is None and field.default_factory is not dataclasses.MISSING:
                    given = self.call(Known(field.default_factory), Arguments(), node)
                made.attributes[field.name] = given or UNKNOWN
        self._call_method(member(made, "__init__"), arguments, node)
        return made

    def _call_method(self, method: Value, arguments: Arguments, node: ast.AST) -> Value:
        if not isinstance(method, Method):
            return self._opaque(arguments)
        owner, name, cls = method.owner, method.name, owner_class(method.owner)
        if function := self._own_function(method.function):
            return self.follow(function, arguments.after(owner), node)
        if cls and (danger := self.shared.catalogue.of_method(cls, name) or _shared_danger(owner, name)):
            self.hazard(danger, node)
            if name in ("get", "create", "earliest", "latest") and isinstance(owner, Instance) and owner.model:
                self.errors.add(BaseException)
                return Instance(owner.model)
        elif cls and issubclass(cls, logging.Logger | logging.LoggerAdapter):
            return UNKNOWN
        elif cls and issubclass(cls, QuerySet | BaseManager):
            return _chained(cls, name, owner.model if isinstance(owner, Instance) else None)
        elif cls and issubclass(cls, Proxy) and name in ("s", "si", "signature"):
            return Instance(Signature)
        elif items := as_items(owner):
            self.errors.add(BaseException)
            return self._call_on_items(owner, items, name, arguments, node)
        elif cls and issubclass(cls, contextlib.ExitStack) and name == "enter_context":
            return self.enter(arguments.get(0, "cm") or UNKNOWN, node)
        elif cls is None and name in ("bind", "run", "on_unwind"):
            self.lose_track()
        return self._opaque(arguments)

    def _call_on_items(self, owner: Value, items: Items, name: str, arguments: Arguments, node: ast.AST) -> Value:
        last = arguments.positional[-1] if arguments.positional else UNKNOWN
        if name in _MUTATORS:
            items.exact = False
            if name in ("append", "add", "insert", "extend", "update", "setdefault"):
                items.elements.append(self.element(last, node) if name in ("extend", "update") else last)
        elif items.mapping and name == "values":
            return Items(items.elements)
        elif items.mapping and name == "items":
            return Items([Items([UNKNOWN, either(items.elements)], exact=True)])
        elif items.mapping and name == "get":
            return either([pick(owner, arguments.get(0, "key") or UNKNOWN), arguments.get(1, "default") or Known(None)])
        return UNKNOWN


def _unchanged(function: Any) -> Any:
    """Stands for the decorator that `functools.wraps` returns."""
    return function


def _shared_danger(owner: Value, name: str) -> Danger | None:
    """What is harmless on an object of the body's own, but not on one that outlives it."""
    if not isinstance(owner, Known):
        return None
    if name in _RANDOM_METHODS and is_instance(owner, random.Random):
        return Danger.RANDOMNESS
    return Danger.SHARED_STATE if name in _MUTATORS and is_instance(owner, CONTAINERS) else None


def _chained(cls: type, name: str, model: type | None) -> Value:
    """What a lazy method of a manager or a queryset returns."""
    queryset = getattr(cls, "_queryset_class", cls if issubclass(cls, QuerySet) else QuerySet)
    if name in ("raw", "none"):
        return Instance(RawQuerySet) if name == "raw" else UNKNOWN
    lazy = name == "get_queryset" or (not name.startswith("_") and is_a(vars(QuerySet).get(name), FunctionType))
    gives_rows = name not in ("values", "values_list", "dates", "datetimes")
    return Instance(queryset, model=model if gives_rows else None) if lazy else UNKNOWN


def _isinstance(value: Value, classes: Value) -> Value:
    cls, items = class_of(value), as_items(classes)
    wanted = [known(option, type) for option in (items.elements if items else [classes])]
    if cls is None or not all(base and not inspect.isabstract(base) for base in wanted):
        return UNKNOWN
    if any(base in cls.__mro__ for base in wanted):
        return Known(True)
    may_be_a_subclass = isinstance(value, Instance) and any(base and cls in base.__mro__ for base in wanted)
    return UNKNOWN if may_be_a_subclass else Known(False)

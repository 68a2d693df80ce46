"""Following a call into one of the project's own functions."""

import ast
from collections import Counter
from collections.abc import Callable
from types import FunctionType

from flowx_django.analysis.outline import Shape
from flowx_django.analysis.reader.recorder import Shared
from flowx_django.analysis.reader.scopes import Names, Scope
from flowx_django.analysis.reader.sources import FunctionNode
from flowx_django.analysis.reader.statements import Statements
from flowx_django.analysis.reader.values import (
    NONE,
    SUPPLIED,
    UNKNOWN,
    Arguments,
    Closure,
    Instance,
    Items,
    Known,
    Value,
    either,
    options,
)

# Limits for one flow, so that helpers which fan out can't take exponential time.
MAX_DEPTH = 16
MAX_VISITS = 100  # of one function
MAX_CALLS = 2_000


class Helpers(Statements):
    def __init__(self, shared: Shared, body: Callable[..., object], calls: int = MAX_CALLS) -> None:
        super().__init__(shared, body)
        self._stack: list[FunctionNode] = []
        self._visits: Counter[FunctionNode] = Counter()
        self._calls_left = calls

    def follow(self, function: FunctionType, arguments: Arguments, call: ast.AST) -> Value:
        node = self.shared.sources.find(function)
        if node is None:
            self.errors.add(BaseException)
            return UNKNOWN
        key = (function, self.package, *arguments.positional, *arguments.keywords.items(), bool(arguments.spread))
        if key not in self.shared.inert_calls:
            findings = self.findings
            result = self._read(node, Scope(function), _defaults(function), arguments, call)
            # Anything else can be changed by the call, or hold what this flow did.
            plain = all(type(option) in (Value, Known, Instance) for value in arguments for option in options(value))
            if self.findings != findings or not self.reachable or not plain:
                return result
            self.shared.inert_calls[key] = result
        self.errors.add(BaseException)
        return self.shared.inert_calls[key]

    def follow_closure(self, closure: Closure, arguments: Arguments, call: ast.AST) -> Value:
        scope = Scope(closure.scope.function, closure.scope)
        return self._read(closure.node, scope, closure.defaults, arguments, call)

    def _read(self, node: FunctionNode, scope: Scope, defaults: Names, arguments: Arguments, call: ast.AST) -> Value:
        self._visits[node] += 1
        self._calls_left -= 1
        spent = len(self._stack) == MAX_DEPTH or self._visits[node] > MAX_VISITS or self._calls_left < 0
        if spent or node in self._stack:
            self.errors.add(BaseException)
            if node not in self._stack:
                self.lose_track()
            return UNKNOWN
        scope.node = node
        scope.names = _parameters(node.args, defaults, arguments)
        scope.receiver = next(iter(scope.names.values()), UNKNOWN)
        caller, origin = self.scope, self.origin
        self.origin = None if scope.function is self.body or not self._stack else origin or self.site(call)
        self.scope = scope
        self._stack.append(node)
        with self.branch(self.block(Shape.HELPER)):
            if isinstance(node, ast.Lambda):
                scope.returned.append(self.evaluate(node.body))
            elif self.run(node.body):
                scope.returned.append(UNKNOWN)  # not None: an empty method may stand for its overrides
        self._stack.pop()
        self.scope, self.origin = caller, origin
        return Items(scope.yielded) if scope.yielded else either(scope.returned)


def _defaults(function: FunctionType) -> Names:
    code = function.__code__
    positional = zip(
        reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False
    )
    return {name: Known(default) for name, default in [*positional, *(function.__kwdefaults__ or {}).items()]}


def _parameters(spec: ast.arguments, defaults: Names, arguments: Arguments) -> Names:
    positional = [parameter.arg for parameter in (*spec.posonlyargs, *spec.args)]
    given = arguments.keywords | dict(zip(positional, arguments.positional, strict=False))
    names = {}
    for name in (*positional, *(parameter.arg for parameter in spec.kwonlyargs)):
        value = given.pop(name, UNKNOWN if arguments.spread else defaults.get(name, UNKNOWN))
        names[name] = SUPPLIED if value is UNKNOWN and defaults.get(name) == NONE else value
    if spec.vararg:
        rest = arguments.positional[len(positional) :]
        names[spec.vararg.arg] = Items([*rest, *arguments.spread], exact=not arguments.spread)
    if spec.kwarg:
        names[spec.kwarg.arg] = Arguments(keywords=given, spread=[UNKNOWN] if arguments.spread else [])
    return names

"""The names that one call of a function can see."""

import builtins
from contextlib import suppress
from dataclasses import dataclass, field
from types import FunctionType

from flowx_django.analysis.reader.sources import FunctionNode
from flowx_django.analysis.reader.values import UNKNOWN, Known, Value, either

Names = dict[str, Value]


@dataclass(eq=False)
class Scope:
    function: FunctionType  # the real function that this is, or is nested in
    parent: "Scope | None" = None
    node: FunctionNode | None = None
    names: Names = field(default_factory=dict)
    outer: dict[str, bool] = field(default_factory=dict)  # declared `global` (true) or `nonlocal`
    receiver: Value = UNKNOWN
    returned: list[Value] = field(default_factory=list)
    yielded: list[Value] = field(default_factory=list)

    def look_up(self, name: str) -> Value:
        if name in self.names:
            return self.names[name]
        if self.parent:
            return self.parent.look_up(name)
        code = self.function.__code__
        if name in code.co_varnames or name in code.co_cellvars:
            return UNKNOWN
        if name in code.co_freevars and self.function.__closure__:
            with suppress(ValueError):  # an empty cell
                return Known(self.function.__closure__[code.co_freevars.index(name)].cell_contents)
            return UNKNOWN
        for namespace in (self.function.__globals__, vars(builtins)):
            if name in namespace:
                return Known(namespace[name])
        return UNKNOWN

    def assign(self, name: str, value: Value) -> bool:
        """Returns whether the name outlives the body."""
        self.names[name] = value
        if name not in self.outer:
            return False
        scope = None if self.outer[name] else self.parent
        while scope and (name not in scope.names or name in scope.outer):
            scope = scope.parent
        if scope:
            scope.names[name] = either([scope.names[name], value])
        return scope is None


def merge(branches: list[Names]) -> Names:
    first, *others = branches
    merged = dict(first)
    for names in others:
        for name, value in names.items():
            if merged.setdefault(name, value) is not value:
                merged[name] = either([merged[name], value])
    return merged

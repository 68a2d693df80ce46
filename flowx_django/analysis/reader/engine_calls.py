"""Calls that go to the engine: steps, child flows, sagas and waits."""

import ast
import inspect
from collections.abc import Callable
from datetime import datetime
from types import FunctionType
from typing import Any, cast
from uuid import UUID

from django.db.models import Model

from flowx_django.analysis.outline import Danger, Fact, Reading, Shape, Target, Use, Wait, declared_undo
from flowx_django.analysis.reader.calls import Calls
from flowx_django.analysis.reader.recorder import Shared
from flowx_django.analysis.reader.scopes import Scope
from flowx_django.analysis.reader.values import (
    NONE,
    SAGA,
    UNKNOWN,
    Arguments,
    Bound,
    Instance,
    Items,
    Known,
    Method,
    Value,
    class_of,
    either,
    from_annotation,
    known,
    options,
)
from flowx_django.definitions import body, registry
from flowx_django.definitions.calls import Call, Definition
from flowx_django.definitions.flows import ConfiguredFlow, Flow, flows_for
from flowx_django.definitions.saga import Saga, begin_saga
from flowx_django.models import FlowInstanceQuerySet
from flowx_django.states import Profile

_RESULTS: dict[Value, Value] = {
    Known(begin_saga): SAGA,
    Known(body.now): Instance(datetime),
    Known(body.new_id): Instance(UUID),
    Known(body.patched): UNKNOWN,
    Known(flows_for): Instance(FlowInstanceQuerySet),
}


def read(flow: Flow[..., Any], shared: Shared) -> Reading:
    function = inspect.unwrap(flow.function)
    reader = EngineCalls(shared, function)
    signature = flow.signature
    arguments = Arguments()
    for name, parameter in signature.parameters.items():
        value = from_annotation(signature.annotations[name], stored=True)
        if signature.defaults.get(name, ...) is None:
            value = either([value, NONE])
        if parameter.kind is parameter.POSITIONAL_ONLY:
            arguments.positional.append(value)
        elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            arguments.spread.append(UNKNOWN)
        else:
            arguments.keywords[name] = value
    if isinstance(function, FunctionType) and shared.sources.find(function) is None:
        return Reading(complete=False)
    try:
        return reader.read(Known(flow.function), arguments)
    except RecursionError:  # an expression nested deeper than the reader can follow
        return Reading(complete=False)


class EngineCalls(Calls):
    def __init__(self, shared: Shared, body: Callable[..., object]) -> None:
        super().__init__(shared, body)
        self._unclaimed: dict[Bound, None] = {}

    def read(self, function: Value, arguments: Arguments) -> Reading:
        self.scope = Scope(cast(FunctionType, read))  # the body has no caller of its own
        self.call(function, arguments, ast.Pass())
        # A call that was bound and then lost sight of is presumably made.
        self.reading.uses += [bound.use for bound in self._unclaimed]
        return self.reading

    def call(self, callee: Value, arguments: Arguments, node: ast.AST) -> Value:
        if target := _definition(callee):
            return self._make(target, declared_undo(target), node)
        if isinstance(callee, Method):
            if callee.owner is SAGA or class_of(callee.owner) is Saga:
                return self._saga(callee.name, arguments, node)
            if target := _definition(callee.owner):
                return self._method(target, callee.name, node)
        elif isinstance(callee, Known) and (result := self._function(callee, arguments, node)):
            return result
        return super().call(callee, arguments, node)

    def _function(self, callee: Known, arguments: Arguments, node: ast.AST) -> Value | None:
        function = callee.object
        if function is body.gather:
            return self._gather(arguments, node)
        if function is body.once:
            return self._once(arguments.get(1, "function") or UNKNOWN, node)
        if function is registry.get_flow:
            name = known(arguments.get(0, "name"), str)
            return Known(registry.get_flow(name)) if name in registry.flows else UNKNOWN
        if function is body.sleep:
            self._wait(Wait(*self.place(node), (), timed=True))
        elif function is body.wait_for:
            names = [option for name in (*arguments.positional, *arguments.spread) for option in options(name)]
            timed = arguments.keywords.get("timeout", NONE) != NONE
            self._wait(Wait(*self.place(node), tuple(known(name, str) for name in names), timed))
        elif function is body.set_status:
            self.reading.status_writes.append(Fact(*self.place(node)))
        else:
            return _RESULTS.get(callee)
        self.errors.add(BaseException)
        return UNKNOWN

    def _once(self, function: Value, node: ast.AST) -> Value:
        """Its function is not body code. It is read apart, only to learn whether it returns a row."""
        self.errors.add(BaseException)
        apart = Calls(Shared(self.shared.sources, self.shared.catalogue), self.body, calls=5)
        apart.scope = self.scope
        result = apart.call(function, Arguments(), node)
        cls = class_of(result)
        return Instance(cls, stored=True) if cls and issubclass(cls, Model) else UNKNOWN

    def _wait(self, wait: Wait) -> None:
        self.reading.waits.append(wait)
        self.outline.append(wait)

    def _make(self, target: Target, undo: Target | None, node: ast.AST) -> Value:
        self.use(Use(*self.place(node), target, undo))
        result = from_annotation(target.signature.annotations["return"], stored=True)
        return UNKNOWN if result == NONE else result

    def _method(self, target: Target, name: str, node: ast.AST) -> Value:
        if name == "bind":
            bound = Bound(target, Use(*self.place(node), target, declared_undo(target)))
            self._unclaimed[bound] = None
            return bound
        if name == "options":
            return Known(target)
        if name == "latest" and isinstance(target, Flow):
            return Known(target.latest())
        if name in ("start", "get") or (name == "run" and getattr(target, "profile", None) != Profile.EPHEMERAL):
            self.hazard(Danger.START, node)
        self.errors.add(BaseException)
        return UNKNOWN

    def _targets(self, value: Value) -> list[Target]:
        """What a bound call, a bare step or a tracked row stands for."""
        targets = []
        for option in options(value):
            if isinstance(option, Bound):
                self._unclaimed.pop(option, None)
                targets.append(option.target)
            elif call := known(option, Call):
                targets.append(call.target)
            elif target := _definition(option) or _tracking_flow(option):
                targets.append(target)
            elif option != NONE:
                self.errors.add(BaseException)
                self.lose_track()
        return targets

    def _gather(self, arguments: Arguments, node: ast.AST) -> Value:
        block = self.block(Shape.PARALLEL)
        for label, values in (("", arguments.positional), ("each", arguments.spread)):
            for target in (target for value in values for target in self._targets(value)):
                with self.branch(block, label):
                    self._make(target, declared_undo(target), node)
        return Items([UNKNOWN])

    def _saga(self, method: str, arguments: Arguments, node: ast.AST) -> Value:
        if method == "on_unwind":
            for undo in self._targets(arguments.get(0, "undo") or UNKNOWN):
                self.use(Use(*self.place(node), None, undo))
        if method != "run":
            return UNKNOWN
        undos = self._targets(arguments.keywords.get("compensate_with", NONE))
        targets = self._targets(arguments.get(0, "call") or UNKNOWN)
        for undo in () if targets else undos:
            self.use(Use(*self.place(node), None, undo))
        pairs = [(target, undo or declared_undo(target)) for target in targets for undo in (*undos,) or (None,)]
        if len(pairs) == 1:
            return self._make(*pairs[0], node)
        block = self.block(Shape.CHOICE)
        for pair in pairs:
            with self.branch(block):
                self._make(*pair, node)
        return UNKNOWN


def _definition(value: Value) -> Target | None:
    configured = known(value, ConfiguredFlow)
    return configured.flow if configured else known(value, Definition)


def _tracking_flow(row: Value) -> Target | None:
    cls = class_of(row)
    if cls is None or not issubclass(cls, Model):
        return None
    found = {flow.name: flow for flow in registry.all_flows() if flow.tracks and issubclass(cls, flow.tracks.model)}
    return found.popitem()[1] if len(found) == 1 else None

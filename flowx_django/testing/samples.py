"""A small saga, and how the engine is brought to leave it in each state."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from typing import Any, Unpack

from flowx_django import repair
from flowx_django.definitions import registry
from flowx_django.definitions.body import wait_for
from flowx_django.definitions.flows import Flow
from flowx_django.definitions.steps import Step, StepOptions
from flowx_django.exceptions import InvalidArguments, RetryLater, StepFailed
from flowx_django.models import FlowInstance
from flowx_django.states import State
from flowx_django.testing.seams import SimulatedCrash
from flowx_django.testing.tester import FlowTester
from flowx_django.worker.loop import Shift

# Found by name when they are needed, so that they stay out of the project's checks, manifest and lists of flows.
PREFIX = "sample"
_definitions: dict[str, Any] = {}
registry.derivers[PREFIX] = _definitions.get


def _step(**options: Unpack[StepOptions]) -> Callable[[Callable[..., Any]], Step[..., Any]]:
    def define(function: Callable[..., Any]) -> Step[..., Any]:
        options["name"] = f"{PREFIX}:{function.__name__}"
        defined: Step[..., Any] = Step(function, **options)
        _definitions[function.__name__] = defined
        return defined

    return define


@_step(effect="database")
def release_stock(reference: str) -> None:
    pass


@_step(effect="database", compensate_with=release_stock)
def reserve_stock(reference: str) -> None:
    pass


@_step(effect="idempotent")
def refund(result: str) -> None:
    pass


@_step(effect="idempotent", compensate_with=refund)
def charge(reference: str, amount: Decimal) -> str:
    return f"charge-{reference}"


@_step()
def ship(reference: str) -> str:
    return f"parcel-{reference}"


def _order(reference: str, amount: Decimal, needs_approval: bool) -> Any:
    reserve_stock(reference)
    charge(reference, amount)
    if needs_approval:
        wait_for("approved")
    return ship(reference)


order: Flow[..., Any] = Flow(_order, name=f"{PREFIX}:order")
_definitions["order"] = order

_NO_CARRIER = StepFailed("No carrier serves this address.")
_OUTCOMES: dict[State, dict[Step[..., Any], object]] = {
    State.COMPENSATING: {ship: _NO_CARRIER, refund: RetryLater("The gateway is busy.", after=timedelta(hours=1))},
    State.BLOCKED: {ship: object()},  # a result that can't be stored
    State.INDETERMINATE: {ship: TimeoutError("The carrier did not answer.")},
    State.COMPENSATION_FAILED: {ship: _NO_CARRIER, refund: StepFailed("The charge is disputed.")},
    State.FAILED: {reserve_stock: StepFailed("It is out of stock.")},
    State.COMPENSATED: {ship: _NO_CARRIER},
}
_WHILE_WAITING: dict[State, Callable[..., object]] = {
    State.WAITING: lambda instance, by, reason: None,
    State.PAUSED: repair.pause,
    State.CANCELLED: FlowInstance.cancel,
    State.TERMINATED: repair.terminate,
}


def instance_in(state: str, reference: str, amount: Decimal) -> FlowInstance:
    """No other instance is run on the way."""
    if state not in list(State):
        raise InvalidArguments(f"state must be one of {', '.join(State)}; got {state!r}.")
    state = State(state)
    with FlowTester() as tester:
        instance = order.start(reference, amount, state in _WHILE_WAITING)
        shift = Shift(tree=instance.id.hex)
        for step, outcome in _OUTCOMES.get(state, {}).items():
            tester.stub(step, outcome)
        if state is State.RUNNING:
            tester.crash_before(charge)
        with suppress(SimulatedCrash):
            shift.work([] if state is State.PENDING else [instance.queue])
        instance.refresh_from_db()
        if state in _WHILE_WAITING:
            _WHILE_WAITING[state](instance, by="operator", reason="The customer asked for it.")
            shift.work([instance.queue])
    instance.refresh_from_db()
    return instance

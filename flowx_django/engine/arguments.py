"""Journaling an undo with its step, and filling its parameters from the journal alone."""

from collections.abc import Mapping
from typing import Any

from msgspec import Raw

from flowx_django.codec.failures import Failure
from flowx_django.definitions import registry
from flowx_django.definitions.calls import Call, Undo
from flowx_django.definitions.flows import Flow
from flowx_django.definitions.signatures import UNDO_EXTRAS, Signature
from flowx_django.engine.run import Run
from flowx_django.exceptions import UnreadableValue
from flowx_django.ledger import CallType, Record, UndoSpec
from flowx_django.ledger.entries import NOTHING


def undo_spec(run: Run, undo: Undo, forward: Call[Any] | None) -> UndoSpec:
    """The forward call's own arguments are journaled with it, so only what they lack is stored here."""
    target = undo.target if isinstance(undo, Call) else undo
    args = run.payloads.pack_arguments(target.signature, undo.arguments) if isinstance(undo, Call) else {}
    if forward is not None and (defaults := forward.target.signature.defaults):
        takes = defaults if target.signature.rest else target.signature.parameters
        wanted = (defaults.keys() & takes.keys()) - {*forward.arguments, *args, *UNDO_EXTRAS}
        left = {name: defaults[name] for name in wanted}
        args = args | run.payloads.pack_arguments(forward.target.signature, left)
    return UndoSpec(target.name, isinstance(target, Flow), args, isinstance(undo, Call), target.sensitive)


def undo_arguments(run: Run, record: Record, undo: Signature, load_rows: bool) -> dict[str, Any]:
    spec = record.call.undo
    assert spec is not None
    # A bound undo was given what it should have, so it takes from the forward call only what it can't do without.
    inherited = {name: raw for name, raw in record.call.args.items() if not spec.bound or name in undo.required}
    arguments = _fill(run, undo, _forward_signature(record), inherited | spec.args, load_rows)
    if "result" in undo.parameters and "result" not in spec.args:
        arguments["result"] = _result(run, record, undo, load_rows)
    if "failure" in undo.parameters and "failure" not in spec.args:
        arguments["failure"] = record.cause or run.ledger.failure
    undo.require(arguments)
    return arguments


def reconcile_arguments(
    reconcile: Signature, asked_about: Signature, given: dict[str, Any], failure: Failure | None
) -> dict[str, Any]:
    """`given` is what the step itself was called with."""
    extras = {"failure": failure} if "failure" in reconcile.parameters else {}
    return _by_name(reconcile, extras | asked_about.defaults | given, asked_about)


def _by_name(taker: Signature, available: dict[str, Any], giver: Signature | None) -> dict[str, Any]:
    """Its named parameters get their namesakes, and its `**kwargs` whatever is left."""
    arguments = {name: value for name, value in available.items() if name in taker.parameters and name != taker.rest}
    if taker.rest:
        left = {name: value for name, value in available.items() if name not in arguments}
        variadic = [
            left.pop(name) for name in {taker.rest, giver and giver.rest} if name and isinstance(left.get(name), dict)
        ]
        arguments[taker.rest] = left | {name: value for each in variadic for name, value in each.items()}
    return arguments


def _fill(
    run: Run, undo: Signature, forward: Signature | None, packed: Mapping[str, Raw], load_rows: bool
) -> dict[str, Any]:
    wanted = {name: raw for name, raw in packed.items() if name in undo.parameters or undo.rest}
    available = {
        name: run.payloads.unpack(raw, _annotation(undo, name, forward, name), load_rows)
        for name, raw in wanted.items()
    }
    return _by_name(undo, available, forward)


def _result(run: Run, record: Record, undo: Signature, load_rows: bool) -> Any:
    if record.forward.unstorable:
        raise UnreadableValue(
            f"It needs the result of {record.call.name!r}, which couldn't be stored. Resolve that step with its result."
        )
    if record.forward.value is NOTHING:
        return None  # in doubt, or an undo with no forward step
    annotation = _annotation(undo, "result", _forward_signature(record), "return")
    return run.payloads.unpack(record.forward.corrected or record.forward.value, annotation, load_rows)


def _annotation(undo: Signature, name: str, forward: Signature | None, forward_name: str) -> Any:
    """The annotation that stored the value or, if that code is gone, the undo's own."""
    stored_by = forward.annotations.get(forward_name, Any) if forward else Any
    return undo.annotations.get(name, Any) if stored_by is Any else stored_by


def _forward_signature(record: Record) -> Signature | None:
    call = record.call
    if call.type is CallType.FLOW:
        return registry.get_flow(call.name).signature if call.name in registry.flows else None
    step = registry.steps.get(call.name) if call.type in (CallType.STEP, CallType.BRANCH) else None
    return step.signature if step else None

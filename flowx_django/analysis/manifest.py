"""The project's flows and steps as data. It holds no path or line, so it changes only when a definition does."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from flowx_django.analysis.outline import Target, declared_undo
from flowx_django.analysis.survey import AnyFlow, Survey
from flowx_django.codec.classes import class_path
from flowx_django.codec.values import describe
from flowx_django.definitions import registry
from flowx_django.definitions.flows import Flow
from flowx_django.definitions.inputs import as_duration
from flowx_django.definitions.retry import RetryPolicy
from flowx_django.definitions.steps import Step
from flowx_django.definitions.triggers import Window
from flowx_django.exceptions import StepFailed

FORMAT = 1
Data = dict[str, Any]


def manifest(survey: Survey, only: list[AnyFlow] | None = None) -> Data:
    """With `only`, those flows and the steps that they use."""
    flows = [_flow(flow, survey) for flow in (survey.flows if only is None else only)]
    steps: Iterable[Target] = registry.all_steps()
    if only is not None:
        steps = {definition for flow in only for definition in survey.reading(flow).definitions}
    ordered = sorted((step for step in steps if isinstance(step, Step)), key=lambda step: step.name)
    return {"format": FORMAT, "flows": flows, "steps": [_step(step) for step in ordered]}


def _flow(flow: AnyFlow, survey: Survey) -> Data:
    reading = survey.reading(flow)
    calls = dict.fromkeys((use.target, use.undo) for use in reading.uses)
    suppress = flow.suppress if isinstance(flow.suppress, Mapping) else {}
    return _definition(flow) | {
        "version": flow.version,
        "profile": flow.profile.value,
        "owner": flow.owner or None,
        "queue": flow.queue or None,
        "deadline_seconds": _seconds(flow.deadline),
        "api": flow.api,
        "calls": [{"call": _reference(target), "undo": _reference(undo)} for target, undo in calls],
        "calls_complete": reading.complete,
        "signals": {
            "accepted": None if flow.signals is None else sorted(flow.signals),
            "awaited": sorted({name for wait in reading.waits for name in wait.signals if name}),
        },
        "timers": any(wait.timed for wait in reading.waits),
        "tracks": _tracks(flow),
        "trigger": _trigger(flow.trigger) if isinstance(flow.trigger, Window) else None,
        "suppress": dict(sorted((str(code), str(reason)) for code, reason in suppress.items())),
    }


def _step(step: Step[..., Any]) -> Data:
    return _definition(step) | {
        "effect": step.effect.value,
        "fails_on": sorted(class_path(cls) for cls in step.fails_on if cls is not StepFailed),
        "retry": step.retry and _retry(step.retry),
        "timeout_seconds": _seconds(step.timeout),
        "reconcile": step.reconcile is not None,
        "compensate_in_doubt": step.compensate_in_doubt,
    }


def _definition(definition: Target) -> Data:
    signature = definition.signature
    return {
        "name": definition.name,
        "aliases": sorted(definition.names[1:]),
        "parameters": {name: _type(signature.annotations[name]) for name in signature.parameters},
        "returns": _type(signature.annotations["return"]),
        "undo": _reference(declared_undo(definition)),
    }


def _type(annotation: Any) -> str | None:
    return None if annotation is Any else "None" if annotation is type(None) else describe(annotation)


def _reference(definition: Target | None) -> Data | None:
    if isinstance(definition, Flow):
        return {"flow": definition.name, "version": definition.version}
    return {"step": definition.name} if definition else None


def _tracks(flow: AnyFlow) -> Data | None:
    if flow.tracks is None:
        return None
    failed, cancelled = (
        None if status is None else str(status) for status in (flow.tracks.failed, flow.tracks.cancelled)
    )
    return {
        "field": str(flow.tracks.field),
        "failed": failed,
        "cancelled": cancelled,
        "autostart": flow.tracks.autostart,
    }


def _trigger(window: Window) -> Data:
    return {"stream": window.stream, "size_seconds": _seconds(window.size), "grace_seconds": _seconds(window.grace)}


def _retry(policy: RetryPolicy) -> Data:
    return {
        "attempts": policy.attempts,
        "delay_seconds": _seconds(policy.delay),
        "factor": float(policy.factor),
        "max_delay_seconds": _seconds(policy.max_delay),
    }


def _seconds(duration: float | timedelta | None) -> float | None:
    return None if duration is None else as_duration(duration, "A duration").total_seconds()

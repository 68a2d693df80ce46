"""Logging, and OpenTelemetry spans and metrics where its API package is installed."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any
from uuid import UUID

from flowx_django.context import StepContext, frame

logger = logging.getLogger("flowx_django")

INSTALLED = bool(find_spec("opentelemetry") and find_spec("opentelemetry.trace"))
if INSTALLED:
    from opentelemetry import context as otel_context
    from opentelemetry import metrics, trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

# In seconds. The SDK's own suit milliseconds, and would put nearly every attempt in the first.
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


def log_fields(
    instance: object = None, flow: str | None = None, step: str | None = None, attempt: int | None = None
) -> dict[str, Any]:
    return {
        "flowx_instance": instance and str(UUID(str(instance))),
        "flowx_flow": flow,
        "flowx_step": step,
        "flowx_attempt": attempt,
    }


class FlowContextFilter(logging.Filter):
    """On a handler, gives every record the four `flowx_*` attributes: the running step's, or `None`."""

    def filter(self, record: logging.LogRecord) -> bool:
        step = frame.get()
        running = (step.instance_id, step.flow, step.name, step.attempt) if isinstance(step, StepContext) else ()
        for name, value in log_fields(*running).items():
            vars(record).setdefault(name, value)
        return True


logger.addFilter(FlowContextFilter())


def enabled() -> bool:
    """Whether the project has set up an SDK. Without one, even spans that do nothing cost more than a step."""
    if not INSTALLED:
        return False
    providers = trace.get_tracer_provider(), metrics.get_meter_provider()
    return any(
        not type(provider).__module__.startswith(("opentelemetry.trace", "opentelemetry.metrics"))
        for provider in providers
    )


@cache
def _instruments() -> tuple["trace.Tracer", "metrics.Histogram", "metrics.Counter"]:
    meter = metrics.get_meter("flowx_django")
    return (
        trace.get_tracer("flowx_django"),
        meter.create_histogram(
            "flowx.step.duration",
            "s",
            "How long attempts of steps and undos take.",
            explicit_bucket_boundaries_advisory=_BUCKETS,
        ),
        meter.create_counter("flowx.instances", "{instance}", "Instances that ended, or stopped for a person."),
    )


def start_trace(flow: str, instance_id: str) -> dict[str, str]:
    """The span of a start, as a carrier that every later run of the instance and its children continues."""
    carrier: dict[str, str] = {}
    with _span(f"start {flow}", _identity(flow, instance_id)):
        TraceContextTextMapPropagator().inject(carrier)
    return carrier


@contextmanager
def run_span(flow: str, instance_id: str, carrier: dict[str, str]) -> Iterator[None]:
    token = otel_context.attach(TraceContextTextMapPropagator().extract(carrier))
    try:
        with _span(f"run {flow}", _identity(flow, instance_id)):
            yield
    finally:
        otel_context.detach(token)


@contextmanager
def attempt_span(step: StepContext) -> Iterator[None]:
    names = {"flowx.flow": step.flow, "flowx.step": step.name}
    verb = "undo" if step.compensating_for else "step"
    began, outcome = time.monotonic(), "error"
    with _span(
        f"{verb} {step.name}", {**names, "flowx.instance": str(step.instance_id), "flowx.attempt": step.attempt}
    ) as span:
        try:
            yield
            outcome = "ok"
        except Exception as error:
            span.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise
        finally:
            _instruments()[1].record(time.monotonic() - began, names | {"flowx.outcome": outcome})


def count_instance(flow: str, state: str) -> None:
    _instruments()[2].add(1, {"flowx.flow": flow, "flowx.state": str(state)})
    trace.get_current_span().add_event(f"flowx.{state}", {"flowx.flow": flow})


def _identity(flow: str, instance_id: str) -> dict[str, str]:
    """The id with its hyphens, as logs and the admin show it."""
    return {"flowx.flow": flow, "flowx.instance": str(UUID(instance_id))}


def _span(name: str, attributes: dict[str, Any]) -> Any:
    # An exception's message may hold secrets, so only its class is ever put on a span.
    return _instruments()[0].start_as_current_span(
        name, attributes=attributes, record_exception=False, set_status_on_exception=False
    )

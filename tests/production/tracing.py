"""Importing this sets up the OpenTelemetry SDK, which can't be undone, so only processes that a test starts do."""

from pathlib import Path

from django.conf import settings
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

_spans = Path(settings.TEST_GATES, "spans").open("a")  # noqa: SIM115
_tracing = TracerProvider()
_tracing.add_span_processor(
    SimpleSpanProcessor(ConsoleSpanExporter(out=_spans, formatter=lambda span: span.to_json(indent=None) + "\n"))
)
trace.set_tracer_provider(_tracing)

reader = InMemoryMetricReader()
metrics.set_meter_provider(MeterProvider([reader]))

"""`FLOWX["CONTEXT"]`: what is captured where a flow starts, and restored wherever it runs."""

from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Any, Protocol

import msgspec
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from flowx_django import telemetry
from flowx_django.codec import values
from flowx_django.conf import config

_TRACE = "trace"


class ContextHook(Protocol):
    def capture(self) -> Any: ...
    def restore(self, value: Any) -> AbstractContextManager[Any]: ...


@cache
def _hook(path: str) -> ContextHook:
    try:
        found = import_string(path)
    except ImportError as error:
        raise ImproperlyConfigured(f"FLOWX['CONTEXT'] names {path!r}, which can't be imported: {error}.") from error
    hook: ContextHook = found() if isinstance(found, type) else found
    if not (hasattr(hook, "capture") and hasattr(hook, "restore")):
        raise ImproperlyConfigured(
            f"{path!r} in FLOWX['CONTEXT'] needs two methods: capture(), which returns a value, and restore(value), "
            "which returns a context manager."
        )
    return hook


def capture(flow: str, instance_id: str, traced: bool) -> str | None:
    captured = {path: values.encode(_hook(path).capture(), Any, f"context from {path}") for path in config().context}
    if traced:
        captured[_TRACE] = values.encode(telemetry.start_trace(flow, instance_id), Any, "trace context")
    return msgspec.json.encode(captured).decode() if captured else None


def restore(stack: ExitStack, context: str | None, flow: str, instance_id: str, traced: bool) -> None:
    """A hook that an instance was started with is restored even if the setting has dropped it since."""
    stored = msgspec.json.decode(context, type=dict[str, msgspec.Raw]) if context else {}
    carrier = stored.pop(_TRACE, None)
    if traced:
        stack.enter_context(telemetry.run_span(flow, instance_id, values.decode(carrier, Any) if carrier else {}))
    for path, raw in stored.items():
        stack.enter_context(_hook(path).restore(values.decode(raw, Any, load_rows=True)))

"""Testing flows on the real engine and store, with no broker and no waiting."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flowx_django.testing.seams import SimulatedCrash
    from flowx_django.testing.sweep import CrashTestFailed
    from flowx_django.testing.tester import FlowTester

__all__ = ["CrashTestFailed", "FlowTester", "SimulatedCrash"]

_MODULES = {"CrashTestFailed": "sweep", "FlowTester": "tester", "SimulatedCrash": "seams"}


def __getattr__(name: str) -> Any:
    """pytest loads this package's plugin before Django is set up, when no model can be imported."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

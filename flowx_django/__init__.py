"""Sagas for Django: each flow finishes, is undone, or tells a person exactly what is unknown."""

from flowx_django.codec.failures import Failure
from flowx_django.context import StepContext, current_step
from flowx_django.definitions.body import (
    ReceivedSignal,
    gather,
    new_id,
    now,
    once,
    patched,
    set_status,
    sleep,
    wait_for,
)
from flowx_django.definitions.calls import Call
from flowx_django.definitions.flows import Flow, flow, flows_for
from flowx_django.definitions.registry import get_flow
from flowx_django.definitions.retry import RetryPolicy
from flowx_django.definitions.saga import Saga, begin_saga
from flowx_django.definitions.steps import Step, step
from flowx_django.definitions.triggers import Tracks, Window
from flowx_django.definitions.verdicts import Happened, NotHappened
from flowx_django.exceptions import (
    Cancelled,
    DeadlineExceeded,
    DefinitionError,
    DurabilityNotConfigured,
    FlowCancelled,
    FlowEnded,
    FlowError,
    FlowFailed,
    FlowNotFinished,
    InvalidArguments,
    JournalUnavailable,
    KeyConflict,
    PayloadTooLarge,
    RepairRefused,
    RetryLater,
    RowNotLoaded,
    SignalTimeout,
    StepFailed,
    StepLost,
    StepTimeout,
    UnknownFlow,
    UnstorableValue,
    UsageError,
)
from flowx_django.states import Profile, State

__all__ = [
    "Call",
    "Cancelled",
    "DeadlineExceeded",
    "DefinitionError",
    "DurabilityNotConfigured",
    "Failure",
    "Flow",
    "FlowCancelled",
    "FlowEnded",
    "FlowError",
    "FlowFailed",
    "FlowNotFinished",
    "Happened",
    "InvalidArguments",
    "JournalUnavailable",
    "KeyConflict",
    "NotHappened",
    "PayloadTooLarge",
    "Profile",
    "ReceivedSignal",
    "RepairRefused",
    "RetryLater",
    "RetryPolicy",
    "RowNotLoaded",
    "Saga",
    "SignalTimeout",
    "State",
    "Step",
    "StepContext",
    "StepFailed",
    "StepLost",
    "StepTimeout",
    "Tracks",
    "UnknownFlow",
    "UnstorableValue",
    "UsageError",
    "Window",
    "begin_saga",
    "current_step",
    "flow",
    "flows_for",
    "gather",
    "get_flow",
    "new_id",
    "now",
    "once",
    "patched",
    "set_status",
    "sleep",
    "step",
    "wait_for",
]

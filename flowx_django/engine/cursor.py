"""The body's place in its journal: each call either matches what was recorded there, or is new."""

import sysconfig
import traceback
from typing import Any

from flowx_django.codec.failures import PACKAGE
from flowx_django.codec.values import equivalent
from flowx_django.definitions.calls import Definition
from flowx_django.engine.halts import Block
from flowx_django.ledger import CallSpec, CallType, Record

_ADVICE = (
    "Nothing has been undone. Restore the earlier code and retry; to change a flow that has instances under way, "
    "use patched() or a new version=."
)
_DESCRIPTIONS = {
    CallType.STEP: "step {!r}",
    CallType.FLOW: "child flow {!r}",
    CallType.BRANCH: "step {!r} in a gather",
    CallType.ONCE: "once({!r})",
    CallType.VALUE: "{}()",
    CallType.SLEEP: "sleep()",
    CallType.WAIT: "wait_for({})",
    CallType.ON_UNWIND: "saga.on_unwind({})",
    CallType.COMPLETE: "saga.complete()",
    CallType.UNWIND: "the unwinding of a saga",
}


def require_match(record: Record, spec: CallSpec, target: Definition[..., Any] | None) -> None:
    recorded = record.call
    if recorded.type is not spec.type or not (recorded.name == spec.name or (target and recorded.name in target.names)):
        raise diverged(record, f"calls {describe(spec)}")
    if recorded.scope != spec.scope:
        raise diverged(record, "makes that call in another saga block")
    if recorded.args == spec.args or target is None:
        return
    if changed := _changed_argument(recorded, spec, target):
        raise diverged(record, f"calls it with another value for {changed!r}")
    # A step that is still to be attempted would be called with the arguments that were journaled.
    if spec.type is CallType.STEP and not record.forward.done and recorded.args.keys() != spec.args.keys():
        raise diverged(record, f"calls it with other parameters ({', '.join(recorded.args.keys() ^ spec.args.keys())})")


def diverged(record: Record, instead: str) -> Block:
    return Block(
        f"The code no longer matches the journal. At position {record.position} the journal has "
        f"{describe(record.call)}, but the code {instead}. {_ADVICE}"
    )


def describe(call: CallSpec) -> str:
    return _DESCRIPTIONS[call.type].format(call.name)


def _changed_argument(recorded: CallSpec, spec: CallSpec, target: Definition[..., Any]) -> str | None:
    """A parameter that was added or removed since is no disagreement: the step's result is what the body relies on."""
    annotations = target.signature.annotations
    shared = [name for name in spec.args if name in recorded.args]
    return next(
        (name for name in shared if not equivalent(recorded.args[name], spec.args[name], annotations[name])), None
    )


def users_line(flow_file: str | None) -> str:
    """Where the body is now: its innermost frame that is neither a library's nor flowx's own."""
    frames = [frame for frame in traceback.extract_stack() if not frame.filename.startswith(PACKAGE)]
    own = [frame for frame in frames if frame.filename == flow_file or not _is_library(frame.filename)]
    frame = (own or frames)[-1]
    return f"{frame.filename}:{frame.lineno} (`{frame.line}`)"


def _is_library(path: str) -> bool:
    return path.startswith(("<", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))))

"""Replaying an instance against the present code without running or writing anything."""

from typing import Any, NoReturn

from flowx_django.definitions import registry
from flowx_django.engine.arguments import undo_arguments
from flowx_django.engine.halts import Abort, Block, Halt, Park
from flowx_django.engine.replay import Replay
from flowx_django.engine.run import Run
from flowx_django.exceptions import FlowError
from flowx_django.ledger import Ledger, Record
from flowx_django.models import FlowInstance
from flowx_django.store.guard import guarding_bodies
from flowx_django.store.instances import Row


class _ReadOnly:
    """A journal that ends the rehearsal as soon as the engine asks anything of it: the past is then behind."""

    stores = True

    def __init__(self, row: Row) -> None:
        self.row = row

    def __getattr__(self, name: str) -> NoReturn:
        raise Park("The journal has been replayed to its end.")


def rehearse(instance: FlowInstance) -> list[str]:
    """What would block this instance, and which of its undos couldn't run, if this code were deployed."""
    row = Row(instance.id.hex, instance.flow_name, instance.version, instance.profile, instance.stored_arguments())
    row.parent_id, row.sensitive = instance.parent_id and instance.parent_id.hex, instance.sensitive
    journal: Any = _ReadOnly(row)
    run = Run(journal, instance.ledger(), registry.find_flow(row.flow_name, row.version))
    problems = [problem for record in _owing(run.ledger) if (problem := _undo_problem(run, record))]
    if run.flow is None and instance.needs_code:
        problems.insert(0, f"No flow is named {row.flow_name!r} with version {row.version}.")
    elif run.flow and not (run.flow.driver or run.ledger.failure or run.ledger.ended):
        try:
            with guarding_bodies():
                Replay(run, run.flow).play()
        except Block as block:
            problems.insert(0, block.reason)
        except Abort as abort:
            raise abort.error from None
        except Halt:
            pass
    return problems


def _owing(ledger: Ledger) -> list[Record]:
    """What is owed, and what will be if the calls under way succeed."""
    return [record for record in {*ledger.owed(), *ledger.open.values()} if record.call.undo]


def _undo_problem(run: Run, record: Record) -> str | None:
    spec = record.call.undo
    assert spec is not None
    try:
        undo = registry.get_flow(spec.name) if spec.is_flow else registry.find_step(spec.name)
        if undo is None:
            return f"The undo {spec.name!r} of {record.call.name!r} is missing."
        undo_arguments(run, record, undo.signature, load_rows=False)
    except FlowError as error:
        return run.redact(f"The undo {spec.name!r} of {record.call.name!r} couldn't run. {error}")
    return None

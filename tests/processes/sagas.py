"""Steps of every kind that leave a trace of their effect, and flows that call the ones they are told to."""

import os
import signal

from example_project.providers import ledger
from flowx_django import Happened, NotHappened, StepFailed, current_step, flow, gather, sleep, step, wait_for
from tests.processes.gates import Gate
from tests.processes.models import Write

EFFECTS = ("database", "read_only", "idempotent", "external")
ACTIONS = {}


def effects(instance=None):
    """The names of the steps whose effect stands, once for each time that it happened, sorted."""
    reference = instance and str(instance.pk)
    writes = Write.objects.filter(reference=reference) if instance else Write.objects.all()
    return sorted([write.name for write in writes] + [entry.kind for entry in ledger.entries(reference)])


def traced_step(name, effect, **options):
    def act() -> None:
        context = current_step()
        reference = str(context.instance_id)
        if effect == "database":
            Write.objects.create(name=name, reference=reference)
        elif effect != "read_only":
            ledger.record(name, reference, key=context.idempotency_key if effect == "idempotent" else None)

    ACTIONS[name] = step(act, name=name, effect=effect, **options)
    return ACTIONS[name]


def ask_provider():
    return Happened(None) if ledger.entries(str(current_step().instance_id)) else NotHappened()


for _effect in EFFECTS:
    traced_step(f"proc_{_effect}", _effect, compensate_with=traced_step(f"proc_undo_{_effect}", _effect))
traced_step("proc_hold", "database", compensate_with=traced_step("proc_release", "database"))
traced_step("proc_reconciled", "external", reconcile=ask_provider)
traced_step("proc_hasty", "external", compensate_with=ACTIONS["proc_undo_external"], compensate_in_doubt=True)
traced_step("proc_timed_database", "database", timeout=2)
traced_step("proc_timed_external", "external", timeout=2)


def action(function):
    ACTIONS[function.__name__] = function
    return function


@step(effect="read_only")
def proc_refuse() -> None:
    raise StepFailed("Refused.")


@action
def die():
    os.kill(os.getpid(), signal.SIGKILL)


ACTIONS["proc_refuse"] = proc_refuse
for _effect in EFFECTS:
    ACTIONS[f"proc_die_{_effect}"] = step(die, name=f"proc_die_{_effect}", effect=_effect)


@action
def body_gate():
    Gate("body").enter()


@action
def wait():
    wait_for("go")


@action
def nap():
    sleep(2)


@flow("proc.script")
def script(*names: str) -> None:
    for name in names:
        ACTIONS[name]()


@flow("proc.parent")
def parent(*names: str) -> None:
    script(*names)


@flow("proc.parallel")
def parallel(*names: str) -> None:
    gather(*(ACTIONS[name].bind() for name in names))


@step(effect="idempotent", sensitive=["token", "result"])
def proc_exchange_token(token: str) -> str:
    raise ConnectionError(f"The provider rejected {token}.")


@flow("proc.secret", sensitive="token")
def secret(token: str) -> None:
    proc_exchange_token(token)

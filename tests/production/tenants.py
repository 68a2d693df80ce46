"""A project's current tenant, the hook that carries it, and a flow that says whom it ran for."""

from contextlib import contextmanager
from contextvars import ContextVar

from example_project.providers import ledger
from flowx_django import StepFailed, flow, gather, step, wait_for

HOOK = f"{__name__}.TenantContext"

current_tenant = ContextVar("current_tenant", default=None)


@contextmanager
def acting_for(tenant):
    token = current_tenant.set(tenant)
    try:
        yield
    finally:
        current_tenant.reset(token)


class TenantContext:
    def capture(self):
        return current_tenant.get()

    def restore(self, tenant):
        return acting_for(tenant)


@step
def prod_note_undo(reference: str) -> None:
    ledger.record(f"undo for {current_tenant.get()}", reference)


@step(compensate_with=prod_note_undo)
async def prod_note(reference: str, place: str) -> None:
    ledger.record(f"{place} for {current_tenant.get()}", reference)


@flow("prod.tenant_follow_up")
def follow_up(reference: str) -> None:
    prod_note(reference, "follow-up")


@step(effect="database")
def prod_start_follow_up(reference: str) -> None:
    follow_up.start(reference)


@flow("prod.tenant")
def visit(reference: str) -> None:
    prod_note(reference, "step")
    gather(prod_note.bind(reference, "child"))
    prod_start_follow_up(reference)
    wait_for("leave")
    raise StepFailed("Undo it all.")

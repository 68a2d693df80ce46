"""An `async def` step and undo of each effect."""

import asyncio

from example_project.providers import ledger
from flowx_django import Happened, RetryPolicy, StepFailed, current_step, flow, step
from tests.processes.models import Write


async def _write(name, reference):
    await asyncio.sleep(0)
    await Write.objects.acreate(name=name, reference=reference)


def _pair(effect):
    async def undo(reference: str, result: str) -> None:
        await _write(f"undo {result}", reference)

    async def act(reference: str) -> str:
        await _write(current_step().name.removeprefix("prod_async_"), reference)
        return effect

    undo_step = step(name=f"prod_async_undo_{effect}", effect=effect)(undo)
    return step(name=f"prod_async_{effect}", effect=effect, compensate_with=undo_step)(act)


EFFECTS = ["database", "read_only", "idempotent", "external"]
STEPS = [_pair(effect) for effect in EFFECTS]


@step(effect="database")
async def prod_async_refuse(reference: str) -> None:
    await _write("refused", reference)
    raise StepFailed("Refused after a write.")


@flow("prod.async_effects")
def every_effect(reference: str, refuse: bool = False) -> list[str]:
    results = [each(reference) for each in STEPS]
    if refuse:
        prod_async_refuse(reference)
    return results


@step(effect="idempotent", retry=RetryPolicy(2, delay=0))
async def prod_async_flaky() -> int:
    if current_step().attempt == 1:
        await asyncio.wait_for(asyncio.Event().wait(), 0)
    return current_step().attempt


async def _ask_provider() -> Happened:
    await asyncio.sleep(0)
    return Happened("found")


@step(reconcile=_ask_provider)
async def prod_async_lost() -> str:
    raise ConnectionResetError


@flow("prod.async_mishaps")
def mishaps() -> tuple[int, str]:
    return prod_async_flaky(), prod_async_lost()


@step
async def prod_async_hang(reference: str) -> None:
    ledger.record("asked", reference)
    await asyncio.Event().wait()


@flow("prod.async_hang")
def hang(reference: str) -> None:
    prod_async_hang(reference)

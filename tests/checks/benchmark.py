"""Times the checks on a generated project: `python -m tests.checks.benchmark`."""

import importlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import django

MODULES, FLOWS_EACH, RUNS = 50, 10, 5
HEADER = """
from flowx_django import StepFailed, begin_saga, flow, gather, now, once, step, wait_for
from example_project.shop.models import Order

def fee(amount, at=None):
    return amount * 2 if (at or now()).weekday() > 4 else amount
"""
FLOW = """
@step(effect="idempotent")
def undo_{n}(order: Order) -> None: ...
@step(effect="idempotent", compensate_with=undo_{n})
def take_{n}(order: Order, amount: int) -> str: ...
@step
def send_{n}(order: Order, line: str) -> None: ...
@flow
def flow_{n}(order: Order, lines: list[str]) -> str:
    amount = once("amount", lambda: order.quantity)
    with begin_saga() as saga:
        receipt = saga.run(take_{n}.bind(order, fee(amount, now())))
        try:
            gather(*[send_{n}.bind(order, line) for line in lines])
        except StepFailed:
            if wait_for("retry", "drop").name == "drop":
                raise
        saga.complete()
    return receipt
"""


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from flowx_django.checks import check_flows

    with tempfile.TemporaryDirectory() as folder:
        sys.path.append(folder)
        for module in range(MODULES):
            flows = (FLOW.format(n=f"{module}_{number}") for number in range(FLOWS_EACH))
            Path(folder, f"generated_{module}.py").write_text(HEADER + "".join(flows))
            importlib.invalidate_caches()
            importlib.import_module(f"generated_{module}")
        times = []
        for _ in range(RUNS):
            started = time.process_time()
            assert check_flows() == []
            times.append(time.process_time() - started)
    print(f"{MODULES * FLOWS_EACH} flows: {times[0]:.2f} s of CPU at first, median {statistics.median(times):.2f} s")


if __name__ == "__main__":
    main()

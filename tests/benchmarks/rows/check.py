"""`manage.py check` on 500 flows."""

from functools import partial

from tests.benchmarks.measure import expect, medians, timed
from tests.benchmarks.report import against

FLOWS_A_MODULE = 10
IMPORTS = "import random\n\nfrom flowx_django import RetryPolicy, flow, step, wait_for\n"
FLOW = """
@step(effect="idempotent")
def refund_{n}(result: str) -> None: ...

@step(effect="idempotent", compensate_with=refund_{n}, retry=RetryPolicy(attempts=3))
def charge_{n}(amount: int) -> str:
    return str(amount)

@step
def ship_{n}(receipt: str) -> str:
    return receipt

@flow(owner="bench")
def order_{n}(amount: int) -> str:
    receipt = charge_{n}(amount)
    if amount > {limit}:
        wait_for("approved", timeout=60)
    return ship_{n}(receipt)
"""


def measure(bench):
    count = bench.size(500, 50)
    write_app(bench.row_directory / "many", count)
    cluster = bench.site(PYTHONPATH=str(bench.row_directory), PYTHONDONTWRITEBYTECODE="").cluster
    turns = {
        "many": partial(time_check, cluster, "many", count // FLOWS_A_MODULE),
        "none": partial(time_check, cluster, "", 0),
    }
    seconds = medians(turns, bench.size(3, 1))
    yield against(
        f"`manage.py check` on {count} flows, the whole command", seconds["many"], "no flows", seconds["none"]
    )


def write_app(directory, count):
    """The last flow of each module draws a random number, which the check has to find."""
    directory.mkdir()
    modules = {f"part_{first}": range(first, first + FLOWS_A_MODULE) for first in range(0, count, FLOWS_A_MODULE)}
    for name, numbers in modules.items():
        flows = [FLOW.format(n=n, limit="random.random()" if n == numbers[-1] else 100) for n in numbers]
        (directory / f"{name}.py").write_text(IMPORTS + "".join(flows))
    (directory / "__init__.py").touch()
    (directory / "flows.py").write_text(f"from . import {', '.join(modules)}\n")


def time_check(cluster, apps, faults):
    def check():
        process = cluster.python("manage.py", "check", env={"BENCH_APPS": apps})
        process.wait()
        return process.log

    seconds, log = timed(check)
    expect("the check finished", "System check identified" in log, True)
    expect("faults found", sum("(flowx." in line and "random" in line for line in log.splitlines()), faults)
    return seconds

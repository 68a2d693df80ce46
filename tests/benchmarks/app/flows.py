import os
import signal
import time
from datetime import timedelta

from django.db import connection

from flowx_django import Profile, Window, flow, gather, step, wait_for
from tests.benchmarks.app import mailbox
from tests.benchmarks.work import Declined, act


def execute(sql, params):
    with connection.cursor() as cursor:
        cursor.execute(sql, params)


@step(effect="idempotent")
def take_back(number: int) -> int:
    return act("undo", number)


@step(effect="idempotent", compensate_with=take_back, fails_on=Declined)
def add_one(number: int, declines: bool) -> int:
    return act("do", number, declines)


@step(effect="database")
def write_undo(number: int) -> int:
    return act("undo", number, execute=execute)


@step(effect="database", compensate_with=write_undo, fails_on=Declined)
def write_row(number: int, declines: bool) -> int:
    return act("do", number, declines, execute)


def count_up(steps: int, fails: bool, database: bool) -> int:
    perform, number = write_row if database else add_one, 0
    while number < steps:
        number = perform(number, fails and number == steps - 1)
    return number


saga = flow("bench.saga", owner="bench")(count_up)
ephemeral_saga = flow(
    "bench.ephemeral", owner="bench", profile=Profile.EPHEMERAL, suppress={"W1012": "nothing is at stake"}
)(count_up)

reached = []  # when the body of `parks` got past its steps


@step(effect="read_only")
def report_delay(sent_at: float) -> None:
    mailbox.post(time.monotonic() - sent_at)


@flow("bench.on_start", owner="bench")
def on_start(sent_at: float) -> None:
    report_delay(sent_at)


@flow("bench.on_signal", owner="bench")
def on_signal() -> None:
    report_delay(wait_for("go").payload)


@flow("bench.parks", owner="bench", suppress=dict.fromkeys(["E1007", "E1009"], "it times its own replay"))
def parks(steps: int) -> int:
    number = count_up(steps, False, False)
    reached.append(time.perf_counter())
    wait_for("go", timeout=timedelta(days=365))
    return number


@flow("bench.wide", owner="bench")
def wide(width: int) -> int:
    return sum(gather(*[add_one.bind(0, False) for _ in range(width)]))


@flow("bench.waits", owner="bench")
def waits(count: int) -> int:
    total = 0
    for _ in range(count):
        total += wait_for("go").payload
    return total


@step(effect="read_only")
def reverse(text: str) -> str:
    return text[::-1]


@flow("bench.carries", owner="bench")
def carries(text: str) -> str:
    return reverse(reverse(reverse(text)))


@step(effect="read_only")
def dawdle(seconds: float) -> int:
    time.sleep(seconds)
    return os.getpid()


@flow("bench.slow", owner="bench")
def slow(seconds: float) -> list[int]:
    return [dawdle(seconds)]


@flow("bench.slow_side_by_side", owner="bench")
def slow_side_by_side(count: int, seconds: float) -> list[int]:
    return gather(*[dawdle.bind(seconds) for _ in range(count)])


@step(effect="idempotent", compensate_with=take_back)
def add_one_or_die(number: int) -> int:
    if os.environ.get("BENCH_DIE"):
        os.kill(os.getpid(), signal.SIGKILL)
    return act("do", number)


@flow("bench.orphan", owner="bench")
def orphan() -> int:
    return add_one(add_one_or_die(add_one(0, False)), False)


@flow("bench.totals", owner="bench", profile=Profile.STREAMING, trigger=Window("bench.sales", timedelta(minutes=1)))
def totals(events: list[int]) -> int:
    return add_one(sum(events) - 1, False)

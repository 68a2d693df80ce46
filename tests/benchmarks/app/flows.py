from django.db import connection

from flowx_django import Profile, flow, step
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
ephemeral_saga = flow("bench.ephemeral", owner="bench", profile=Profile.EPHEMERAL)(count_up)

import dataclasses
import enum
from collections import OrderedDict
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from django.core.exceptions import ValidationError
from django.utils.safestring import mark_safe

from flowx_django import Happened, RepairRefused, UnstorableValue, flow, once, repair, sleep, step
from flowx_django.codec.failures import Failure
from flowx_django.codec.values import decode, encode
from tests.engine.driving import OPERATOR, drain, raising, undoable
from tests.testapp.models import Ticket


class Colour(enum.Enum):
    RED = 1


class Pair(NamedTuple):
    left: int
    right: Decimal


@dataclasses.dataclass(frozen=True)
class Line:
    price: Decimal
    colour: Colour
    at: datetime
    extra: Any = None
    ticket: Ticket | None = None


PARIS = datetime(2026, 10, 25, 2, 30, tzinfo=ZoneInfo("Europe/Paris"), fold=1)
PLAIN = [
    None, True, 2**70, 1.0, 1e23, -0.0, float("inf"), "nul\0 é", b"\xff\0", Decimal("40.00"), UUID(int=7),
    date(2027, 1, 2),
    PARIS, datetime(2027, 1, 2, 3, 4, 5, 6, UTC), time(1, 2, 3, 4), timedelta(days=-1, microseconds=1), (1, (2, [3])),
    {"b": 1, "a": {"$decimal": "not a tag"}}, {2: "x", (1, 2): Decimal(1)}, {"$typed": 1}, {1, 2}, mark_safe("<b>"),
    Colour.RED, Ticket.Status.DONE,
]  # fmt: skip


@pytest.mark.parametrize("value", PLAIN, ids=repr)
def test_a_plain_value_comes_back_the_same_with_no_annotation(value):
    returned = flow("echo")(lambda value: value).run(value).result()
    assert (type(returned), repr(returned)) == (type(value), repr(value))


@pytest.mark.parametrize(
    ("value", "annotation"),
    [
        (Line(Decimal("1.10"), Colour.RED, PARIS, extra=(Decimal(1),)), Line),
        ({"k": [Pair(1, Decimal(2))]}, dict[str, list[Pair]]),
        (Colour.RED, Colour),
    ],
)
def test_an_annotated_value_comes_back_the_same(value, annotation):
    assert repr(decode(encode(value, annotation, "value"), annotation)) == repr(value)


@pytest.mark.parametrize(
    ("value", "annotation", "names"),
    [
        (Pair(1, Decimal(2)), Any, "Pair"),
        (OrderedDict(a=1), dict, "OrderedDict"),
        (Line(Decimal(1), Colour.RED, PARIS, extra=Pair(1, Decimal(1))), Line, "Pair"),
        (Line(Decimal(1), Colour.RED, PARIS), Pair, "Line"),
        (Ticket(), Any, "isn't saved"),
        ("\ud800", str, "surrogate"),
    ],
)
def test_what_would_change_is_refused(value, annotation, names):
    with pytest.raises(UnstorableValue, match=f"the step.*{names}"):
        encode(value, annotation, "result of the step")


def test_a_step_cannot_change_what_the_body_holds():
    append = step(lambda items: items.append(2), name="append")

    @flow
    def saga():
        items = [1]
        append(items)
        return items

    assert saga.run().result() == [1]


def test_a_step_gets_the_row_fresh_and_the_body_only_its_pk(calls):
    @step(effect="database")
    def rename(line: Line):
        Ticket.objects.update(title=line.ticket.title + "!")

    @step(effect="database")
    def delete(ticket):
        calls.append(ticket.title)
        ticket.delete()

    @flow
    def saga(ticket: Ticket):
        rename(Line(Decimal(1), Colour.RED, PARIS, ticket=ticket))
        title = once("title", lambda: ticket.title)
        delete(ticket)
        sleep(1)
        with pytest.raises(AttributeError, match="only the pk"):
            _ = ticket.title
        return ticket.pk, title

    ticket = Ticket.objects.create(title="a")
    instance = saga.run(ticket)
    drain(after=2)
    assert (instance.result(), calls) == ((ticket.pk, "a!"), ["a!"])


def test_a_missing_row_fails_an_outside_step_for_certain():
    use = step(lambda ticket: None, name="use")
    instance = flow("saga")(lambda ticket: use(ticket)).start(Ticket.objects.create())
    Ticket.objects.all().delete()
    assert (drain(instance), instance.failure.type) == ("failed", "DoesNotExist")


@pytest.mark.parametrize("effect", ["external", "database"])
def test_an_unstorable_result_blocks_with_the_undo_still_owed(calls, effect):
    undo = step(lambda: calls.append("undo"), name="undo")
    make = step(lambda: calls.append("make") or object(), name="make", effect=effect, compensate_with=undo)
    instance = flow("saga")(lambda: make()).run()
    assert instance.state == "blocked"
    assert "step 'make' (object)" in instance.reason
    repair.retry(instance, **OPERATOR)
    assert drain(instance) == "blocked"
    repair.unwind(instance, **OPERATOR)
    assert (drain(instance), calls) == ("compensated", ["make", "undo"])


def test_a_person_can_supply_an_unstorable_result():
    @step
    def make() -> int:
        return object()

    instance = flow("saga")(lambda: make()).run()
    with pytest.raises(RepairRefused, match="must be int"):
        repair.resolve(instance, Happened("seven"), **OPERATOR)
    repair.resolve(instance, Happened(7), **OPERATOR)
    drain()
    assert instance.result() == 7


def test_an_unstorable_argument_fails_before_its_step(calls):
    reserve = undoable("reserve", calls)
    instance = flow("saga")(lambda: [reserve(1), reserve(object())]).run()
    assert (instance.state, calls) == ("compensated", ["reserve 1", "undo reserve 1"])
    assert "'n' of step 'reserve'" in instance.reason


class Declined(Exception):
    def __init__(self, code, *, amount):
        super().__init__(f"declined with {code}")
        self.code, self.amount, self.socket = code, amount, object()


def test_an_exception_is_the_same_on_the_first_run_and_on_replay(calls):
    charge = raising(Declined(51, amount=Decimal(4)), fails_on=Declined)

    @flow
    def saga():
        try:
            charge()
        except Declined as error:
            calls.append((str(error), error.code, error.amount))
            with pytest.raises(ValueError, match=r"Declined\.socket, from step 'fail', was a object"):
                error.socket.close()
        sleep(1)

    assert drain(saga.run(), after=2) == "completed"
    assert calls == [("declined with 51", 51, Decimal(4))] * 2


@pytest.mark.parametrize(
    "error",
    [
        ValidationError({"seat": ["taken"]}),
        FileNotFoundError(2, "gone", "a.txt"),
        ExceptionGroup("several", [KeyError(1)]),
        KeyError("k"),
        UnicodeDecodeError("ascii", b"\xff", 0, 1, "no"),
    ],
    ids=repr,
)
def test_well_known_exceptions_are_rebuilt(error):
    rebuilt = Failure.of(error).exception()
    assert (type(rebuilt), str(rebuilt)) == (type(error), str(error))


def test_an_error_that_the_database_could_not_store_is_still_journaled():
    fail = raising(ValueError("nul\0 and \ud800"), effect="read_only")
    assert flow("saga")(lambda: fail()).run().state == "failed"


@dataclasses.dataclass
class Unresolvable:
    ticket: "OnlyForTypeCheckers"  # noqa: F821


def test_an_error_while_storing_a_result_is_not_taken_for_the_steps():
    @step
    def make() -> Unresolvable:
        return Unresolvable(1)

    assert flow("saga")(lambda: make()).run().state == "blocked"


def make_pair(left: int, right: int) -> "Pair":
    return Pair(left, Decimal(right))


def test_a_partial_keeps_its_annotations():
    make = step(partial(make_pair, 1), name="make")
    assert flow("saga")(lambda: make(2).right).run().result() == 2

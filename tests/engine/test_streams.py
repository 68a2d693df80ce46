import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.db import connection, transaction

from flowx_django import InvalidArguments, Profile, StepFailed, Window, client, flow, step
from flowx_django.models import FlowInstance, StreamEvent
from flowx_django.streams import close_windows, publish
from tests.engine.driving import drain, undoable

NOON = datetime(2020, 1, 1, 12, tzinfo=UTC)


@dataclass
class Sale:
    amount: Decimal


@pytest.fixture(autouse=True)
def _settle(_own_definitions, calls):
    @flow(profile=Profile.STREAMING, trigger=Window("sales", 60, grace=30))
    def settle(sales: list[Sale], key: str, start: datetime, part: int):
        calls.append((key, start.minute, part, [int(sale.amount) for sale in sales]))


def sell(amount, second=0, key="shop"):
    publish("sales", Sale(Decimal(amount)), key=key, at=NOON + timedelta(seconds=second))


def test_each_key_and_window_starts_one_instance_with_its_events_in_order(calls):
    sell(2, 59), sell(1, 0), sell(3, 60), sell(4, 1, key="kiosk")
    with transaction.atomic():
        sell(99)
        transaction.set_rollback(True)
    drain()
    drain()
    assert sorted(calls) == [("kiosk", 0, 0, [4]), ("shop", 0, 0, [1, 2]), ("shop", 1, 0, [3])]


def test_a_window_stays_open_through_its_grace(calls):
    publish("sales", Sale(Decimal(1)))
    drain(after=29)
    assert calls == []
    drain(after=62)
    assert len(calls) == 1


def test_a_late_event_gets_the_windows_next_part(calls):
    sell(1)
    drain()
    sell(2)
    drain()
    assert calls == [("shop", 0, 0, [1]), ("shop", 0, 1, [2])]


def test_a_window_over_the_payload_limit_is_split(calls, settings):
    settings.FLOWX = {"MAX_PAYLOAD_BYTES": 2_000}
    for n in range(100):
        sell(n)
    drain()
    assert len(calls) > 1
    assert [amount for *_, amounts in sorted(calls) for amount in amounts] == list(range(100))


def test_a_scanner_that_dies_while_closing_loses_nothing(calls, monkeypatch):
    sell(1)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(client, "start_once", lambda *args: exit())
        close_windows()
    drain()
    assert calls == [("shop", 0, 0, [1])]


def test_an_event_that_would_be_lost_is_refused():
    with pytest.raises(InvalidArguments, match="'sails'"):
        publish("sails", Sale(Decimal(1)))
    with pytest.raises(InvalidArguments, match="Sale"):
        publish("sales", "one")
    assert not StreamEvent.objects.exists()


def test_a_windows_undos_survive_a_crash(calls):
    a, deaths = undoable("a", calls), [SystemExit()]

    @step(effect="read_only")
    def die_then_fail():
        raise deaths.pop() if deaths else StepFailed

    flow("count", profile="streaming", trigger=Window("clicks", 1))(lambda events: [a(len(events)), die_then_fail()])
    publish("clicks", {}, at=NOON)
    with pytest.raises(SystemExit):
        drain()
    drain()
    assert calls == ["a 1", "undo a 1"]


@pytest.mark.django_db(transaction=True)
def test_racing_scanners_start_each_window_once():
    for n in range(60):
        sell(n, key=f"shop {n % 20}")
    together = threading.Barrier(4)

    def scanner():
        together.wait()
        close_windows()
        connection.close()

    threads = [threading.Thread(target=scanner) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (FlowInstance.objects.count(), StreamEvent.objects.count()) == (20, 0)


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_an_event_that_commits_after_its_window_closed_is_kept(calls):
    with transaction.atomic():
        sell(1)
        other = threading.Thread(target=lambda: (sell(2), close_windows(), connection.close()))
        other.start()
        other.join()
    drain()
    assert calls == [("shop", 0, 0, [2]), ("shop", 0, 1, [1])]

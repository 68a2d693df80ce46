from datetime import timedelta
from decimal import Decimal
from typing import Any

import pytest

from flowx_django import StepFailed, reports
from flowx_django.exceptions import InvalidArguments
from flowx_django.models import FlowInstance
from flowx_django.reports import health
from flowx_django.worker.scan import run_due


def causes():
    return [(backlog.queue, backlog.cause, backlog.count.number) for backlog in reports.overview().backlogs]


def hold(instance, seconds):
    until = reports.now() + timedelta(seconds=seconds)
    FlowInstance.objects.filter(pk=instance.pk).update(lease_owner="host:1", due_at=until, state="running")


def why(instance):
    instance.refresh_from_db()
    return reports.why(instance, reports.now())


def test_untaken_work_is_told_apart_by_its_cause(shop, travel):
    first, second = shop.order(1, start=True), shop.order(2, start=True)
    assert reports.overview().healthy
    travel(minutes=1)
    assert causes() == [("", "no_worker", 2)]
    assert why(first) == "Due for 1 min, and no worker has taken it from the default queue."
    hold(second, 15)
    assert causes() == [("", "busy", 1)]
    second.delete()
    third = shop.order(3, start=True)
    travel(minutes=2)
    shop.remove_code()
    run_due()
    assert causes() == [("", "no_code", 2)]
    assert why(third).endswith("has no code here.")
    assert not reports.overview().healthy


def test_a_dead_workers_lease_counts_when_nobody_is_left_to_take_over(shop):
    instance = shop.order(1, start=True)
    hold(instance, -120)
    assert causes() == [("", "no_worker", 1)]
    assert why(instance) == "The lease of host:1 ran out 2 min ago, and no worker has taken over."


def test_outcomes_cover_the_last_day_or_say_how_much_of_it(shop, travel, monkeypatch):
    for hours, faults in (-30, {}), (-5.5, {}), (-0.5, {"ship": StepFailed()}):
        travel(hours=hours)
        shop.order(hours, **faults)
    travel()
    outcomes = reports.overview().outcomes
    assert [(one.total, one.states["completed"], one.states["compensated"]) for one in outcomes.flows] == [(2, 1, 1)]
    assert (outcomes.capped, outcomes.periods[18].completed, outcomes.periods[23].other) == (False, 1, 1)
    monkeypatch.setattr(health, "MOST_OUTCOMES", 1)
    overview = reports.overview()
    assert overview.outcomes.capped
    assert overview.now - overview.outcomes.since < timedelta(hours=1)


def test_the_timeline_has_an_event_for_each_attempt(shop):
    instance = shop.order(1, ship=StepFailed("No"), refund=ConnectionError("Down"))
    events = reports.detail(instance).timeline.events
    assert [(event.name, event.kind, event.attempt) for event in events] == [
        ("reserve_stock", "succeeded", 1),
        ("score_risk", "succeeded", 1),
        ("charge", "succeeded", 1),
        ("ship", "attempt_failed", 1),
        ("", "unwinding", 0),
        ("refund", "unknown", 1),
        ("refund", "unknown", 2),
        ("refund", "unknown", 3),
        ("", "stopped", 0),
    ]
    marks = reports.strips([instance])[instance.pk].marks
    assert [mark.status for mark in marks] == ["done", "done", "undo_in_doubt", "failed"]


@pytest.mark.parametrize(
    ("text", "annotation", "expected"),
    [
        ("ch_1", str, "ch_1"),
        (' "ch_1"\r\n', str, "ch_1"),
        ("12345", str, "12345"),
        ("1e5", str, "1e5"),
        ("007", str, "007"),
        ("true", str, "true"),
        ("12", int, 12),
        ("40.10", Decimal, Decimal("40.10")),
        ("40.10", Decimal | None, Decimal("40.10")),
        ("", str | None, None),
        ('{"a": [1.5]}', Any, {"a": [1.5]}),
    ],
)
def test_typed_values(text, annotation, expected):
    assert repr(reports.parse_value(text, annotation, "result")) == repr(expected)


@pytest.mark.parametrize(
    ("text", "annotation"), [("", str), ("null", str), ("twelve", int), ("{'a': 1}", Any), ('"open', str), ("[1]", str)]
)
def test_values_that_do_not_fit_are_refused(text, annotation):
    with pytest.raises(InvalidArguments, match="The result"):
        reports.parse_value(text, annotation, "result")

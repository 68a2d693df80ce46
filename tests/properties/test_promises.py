"""Generated flows under generated faults. FLOWX_EXAMPLES and FLOWX_SEED make the search longer, or another one."""

import os
import random

import pytest
from hypothesis import HealthCheck, Phase, find, given, seed, settings

from flowx_django.engine import attempts
from flowx_django.store import journal
from tests.properties.cases import cases, crowded_cases
from tests.properties.simulation import simulate

SEED = int(os.environ.get("FLOWX_SEED", "1"))
SEARCH = settings(
    max_examples=int(os.environ.get("FLOWX_EXAMPLES", "150")),
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
    report_multiple_bugs=False,
    phases=[Phase.generate, Phase.shrink],
)


@pytest.mark.timeout(max(300, SEARCH.max_examples))
@pytest.mark.parametrize("among", [cases, crowded_cases], ids=["any", "crowded"])
def test_the_promises_hold(among):
    @seed(SEED)
    @settings(SEARCH)
    @given(among)
    def search(case):
        broken, story = simulate(case)
        assert not broken, story

    search()


def without_the_fence(monkeypatch):
    append = journal.append_statements
    monkeypatch.setattr(
        journal,
        "append_statements",
        lambda db, row, after, lines, releasing: append(db, row, journal.length(db, row.id), lines, False),
    )


def without_the_attempt_record(monkeypatch):
    monkeypatch.setattr(attempts, "_record_first", lambda *given: True)


def harms_a_customer(case):
    return any(each.in_world for each in simulate(case)[0])


@pytest.mark.parametrize("damage", [without_the_fence, without_the_attempt_record])
def test_a_damaged_engine_is_caught(damage, monkeypatch):
    damage(monkeypatch)
    search = settings(SEARCH, max_examples=1_000, phases=[Phase.generate])
    case = find(cases, harms_a_customer, settings=search, random=random.Random(SEED))
    monkeypatch.undo()
    assert simulate(case)[0] == []

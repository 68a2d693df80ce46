import pytest
from django.db import transaction

from example_project import celery_app
from flowx_django.models import FlowInstance
from tests.production import sagas, tenants

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def _eager(settings):
    settings.CELERY_TASK_ALWAYS_EAGER = True
    assert celery_app.conf.task_always_eager


@pytest.mark.parametrize("how", ["start", "run"])
@pytest.mark.parametrize(("possible", "effects"), [(True, sagas.PLACED), (False, sagas.REVERSED)])
def test_a_flow_and_its_children_run_in_the_caller(caplog, how, possible, effects):
    getattr(sagas.order, how)("r", possible)
    assert sagas.effects("r") == effects
    assert not FlowInstance.objects.filter(ended_at=None).exists()
    assert [record for record in caplog.records if record.name == "flowx_django"] == []


def test_it_runs_only_after_the_commit():
    with transaction.atomic():
        instance = sagas.shipment.start("r")
        assert sagas.effects("r") == []
    assert instance.result() == "shipped r"


def test_a_signal_resumes_it():
    instance = sagas.order.start("r", approval=True)
    instance.signal("approved")
    assert instance.result() == "shipped r"


@pytest.mark.parametrize("how", ["start", "run"])
def test_a_flow_that_a_step_starts_runs_too(caplog, how):
    getattr(tenants.visit, how)("r")
    assert "follow-up for None" in sagas.effects("r")
    assert caplog.records == []


def test_a_timer_parks_it_and_doesnt_hold_the_caller():
    instance = sagas.order.start("r", pause=3600)
    instance.refresh_from_db()
    assert instance.state == "waiting"

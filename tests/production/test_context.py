import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import ImproperlyConfigured

from flowx_django import UnstorableValue, repair
from flowx_django.models import FlowInstance
from flowx_django.worker.scan import run_due
from tests.processes.outcomes import BY, reaches, settles
from tests.production import sagas
from tests.production.tenants import HOOK, acting_for, current_tenant, follow_up, visit
from tests.support.waiting import wait_until


@pytest.fixture
def hooked(settings, transactional_db):
    settings.FLOWX = settings.FLOWX | {"CONTEXT": [HOOK]}


def test_each_instance_keeps_its_tenant_on_a_worker(cluster, broker, hooked, settings):
    cluster.celery_worker(settings={"FLOWX": settings.FLOWX, "TEST_IMPORTS": ["tests.production.tenants"]})
    tenants = {"a": Group.objects.create(name="acme"), "b": "globex", "c": None}
    instances = []
    for reference, tenant in tenants.items():
        with acting_for(tenant):
            instances.append(visit.start(reference))
    for instance in instances:
        reaches(instance, "waiting")
        with acting_for("whoever signals"):
            instance.signal("leave")
    assert [settles(instance) for instance in instances] == ["compensated"] * 3
    wait_until(lambda: not FlowInstance.objects.filter(ended_at=None).exists())
    for reference, tenant in tenants.items():
        places = ["child", "follow-up", "step", "undo", "undo"]
        assert sorted(sagas.effects(reference)) == [f"{place} for {tenant}" for place in places]


def test_running_anothers_instance_leaves_the_callers_tenant_alone(hooked):
    with acting_for("acme"):
        follow_up.start("r")
    with acting_for("globex"):
        run_due()
        assert current_tenant.get() == "globex"
    assert sagas.effects("r") == ["follow-up for acme"]


def test_a_tenant_that_cant_be_restored_blocks_the_instance_before_any_step(hooked):
    with acting_for(Group.objects.create(pk=7, name="acme")):
        instance = follow_up.start("r")
    Group.objects.all().delete()
    assert settles(instance, working=True) == "blocked"
    assert "CONTEXT" in instance.reason
    assert sagas.effects("r") == []

    Group.objects.create(pk=7, name="acme")
    repair.retry(instance, **BY)
    assert settles(instance, working=True) == "completed"
    assert sagas.effects("r") == ["follow-up for acme"]


def test_a_tenant_that_cant_be_stored_is_refused_at_the_start(hooked):
    with acting_for(object()), pytest.raises(UnstorableValue, match="TenantContext"):
        follow_up.start("r")
    assert not FlowInstance.objects.exists()


def test_an_instance_keeps_a_hook_that_the_setting_has_dropped(hooked, settings):
    with acting_for("acme"):
        follow_up.start("r")
    settings.FLOWX = {}
    run_due()
    assert sagas.effects("r") == ["follow-up for acme"]


def test_a_hook_without_both_methods_is_refused_at_the_start(db, settings):
    settings.FLOWX = {"CONTEXT": ["tests.production.tenants.acting_for"]}
    with pytest.raises(ImproperlyConfigured, match=r"capture\(\).*restore\(value\)"):
        follow_up.start("r")

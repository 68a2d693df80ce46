"""What a web process does in a day, for a test to run under a deployment's settings. A worker must be running."""

import io
from datetime import timedelta

import pytest
from django.contrib.auth import get_user_model
from django.core.management import call_command
from django.db import router, transaction
from django.test import Client
from django.urls import reverse

from flowx_django import Happened, UsageError, repair
from flowx_django.models import FlowInstance
from flowx_django.retention import prune
from tests.processes.gates import Gate
from tests.processes.outcomes import BY, reaches, settles
from tests.production import sagas
from tests.support.waiting import wait_until

AWKWARD = "100% %s %(x)s $1 '; --"


def main():
    place_orders()
    outlast_a_lease()
    look_after_one_in_doubt()
    assert prune(0) == 3 * 3 + 2
    assert not FlowInstance.objects.exists()


def place_orders():
    with transaction.atomic("default"), pytest.raises(UsageError, match="atomic"):
        sagas.order.run("never")  # wherever the journal is
    with transaction.atomic(router.db_for_write(FlowInstance)):
        placed = sagas.order.options(key=AWKWARD).start(AWKWARD, pause=0.2, approval=True)
        placed.signal("approved", AWKWARD, key=AWKWARD)
    assert sagas.order.options(key=AWKWARD).start(AWKWARD, pause=0.2, approval=True) == placed
    assert placed.result(timeout=60) == f"shipped {AWKWARD}"
    assert sagas.order.get(AWKWARD).recovery.status == "not_needed"
    assert timedelta(seconds=0.2) < placed.ended_at - placed.created_at < timedelta(hours=1)
    assert sagas.effects(AWKWARD) == sagas.PLACED

    assert settles(sagas.order.run("refused", possible=False)) == "compensated"
    cancelled = sagas.order.run("cancelled", pause=600)
    wait_until(lambda: FlowInstance.objects.filter(pk=cancelled.pk, lease_owner=None, due_at__isnull=False).exists())
    cancelled.cancel()
    assert settles(cancelled) == "cancelled"
    for reference in ("refused", "cancelled"):
        assert (sagas.effects(reference), sagas.writes(reference)) == (sagas.REVERSED, ["reserve", "release"])


def outlast_a_lease():
    gate = Gate("inside prod_ship").close()
    slow = sagas.shipment.start("slow")
    gate.wait()
    slow.refresh_from_db()
    wait_until(lambda: FlowInstance.objects.filter(pk=slow.pk, due_at__gt=slow.due_at).exists())  # a heartbeat
    gate.open()
    assert slow.result(timeout=60) == "shipped slow"


def look_after_one_in_doubt():
    instance = sagas.in_doubt.start()
    reaches(instance, "indeterminate")
    browser = Client(SERVER_NAME="localhost")
    browser.force_login(get_user_model().objects.create_superuser("operator"))
    for url in (
        reverse("admin:flowx_django_flowinstance_changelist"),
        reverse("admin:flowx_django_indeterminateflowinstance_changelist"),
        reverse("admin:flowx_django_flowinstance_change", args=[instance.pk]),
    ):
        assert "prod.in_doubt" in browser.get(url, follow=True).text, url
    for arguments in (["list"], ["show", str(instance.pk)]):
        call_command("flowx", *arguments, stdout=(output := io.StringIO()))
        assert "prod.in_doubt" in output.getvalue(), arguments
    repair.resolve(instance, Happened(), **BY)
    assert settles(instance) == "completed"

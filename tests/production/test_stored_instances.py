"""What earlier releases stored must load, show and resume. Mend the code, never a dump."""

from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db.models import Max
from django.urls import reverse
from django.utils import timezone

from flowx_django import Happened, State, clock, repair
from flowx_django.models import FlowInstance, InboxMessage
from flowx_django.worker.scan import run_due
from tests.processes.outcomes import BY
from tests.production.sagas import writes
from tests.production.stored.flows import order

pytestmark = pytest.mark.django_db(transaction=True)

PACKED = ["reserve", "charge", "pack", "pack"]
PLACED = [*PACKED, "ship"]
REVERSED = [*PACKED, "unpack", "unpack", "refund", "release"]

# By key: the state that each ends in, and all that was done for it, before the dump and after.
ENDS = {
    "pending": ("completed", PLACED),
    "running": ("completed", PLACED),
    "waiting": ("compensated", REVERSED),
    "waiting for a child": ("completed", PLACED),
    "signalled": ("completed", PLACED),
    "to be cancelled": ("cancelled", REVERSED),
    "compensating": ("compensated", REVERSED),
    "blocked": ("completed", PLACED),
    "indeterminate": ("completed", PLACED),
    "compensation_failed": ("compensated", [*PACKED, "unpack", "unpack", "release", "refund"]),
    "paused": ("completed", PLACED),
    "completed": ("completed", PLACED),
    "failed": ("failed", []),
    "compensated": ("compensated", REVERSED),
    "cancelled": ("cancelled", REVERSED),
    "terminated": ("terminated", PACKED),
}


@pytest.fixture(autouse=True, params=sorted(Path(__file__).with_name("stored").glob("*.json")), ids=lambda p: p.stem)
def _loaded(request, transactional_db, monkeypatch):
    call_command("loaddata", request.param, verbosity=0)
    made = FlowInstance.objects.aggregate(last=Max("updated_at"))["last"]
    monkeypatch.setattr(clock, "offset", made + timedelta(days=1) - timezone.now())


def test_the_dump_has_every_state_and_the_admin_shows_each(admin_client):
    assert {state: order.get(state).state for state in State} == {state: state for state in State}
    assert InboxMessage.objects.filter(consumed=False).count() == 2
    for instance in FlowInstance.objects.filter(parent=None):
        page = admin_client.get(reverse("admin:flowx_django_flowinstance_change", args=[instance.pk]))
        assert str(instance.pk) in page.text


def test_each_instance_resumes_to_its_proper_end():
    repair.retry(order.get("blocked"), **BY)
    repair.retry(order.get("compensation_failed"), **BY)
    repair.resolve(order.get("indeterminate"), Happened(), **BY)
    repair.resume(order.get("paused"), **BY)
    order.get("paused").signal("approved", {"tip": 1})
    for _ in range(3):  # until the retries and the wait for approval have run out
        run_due(grace=0)
        clock.offset += timedelta(days=4)

    def actions(reference):
        return [name.split()[0] for name in writes(reference)]

    assert {key: (order.get(key).state, actions(key)) for key in ENDS} == ENDS
    assert order.get("completed").result() == Decimal("19.90")
    assert order.get("signalled").result() == Decimal("21.90")
    command = FlowInstance.objects.get(flow_name__startswith="command:")
    assert (command.state, actions("command")) == ("compensated", ["hold", "free"])
    assert not FlowInstance.objects.filter(ended_at=None).exists()

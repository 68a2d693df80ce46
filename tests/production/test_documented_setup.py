"""The examples of docs/observability.md, as they stand there."""

import re
import sys
from types import ModuleType

import django
import pytest

from flowx_django import signals
from flowx_django.worker.scan import run_due
from tests.processes.outcomes import settles
from tests.production import sagas
from tests.support.cluster import ROOT


def example(containing):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/observability.md").read_text(), re.DOTALL)
    (code,) = (block for block in blocks if containing in block)
    module = ModuleType("documented")
    exec(code, vars(module))
    return module


@pytest.mark.django_db(transaction=True)
def test_the_alert_mails_the_admins(settings, mailoutbox, monkeypatch):
    settings.ADMINS = [("On call", "on-call@example.com")] if django.VERSION < (6, 0) else ["on-call@example.com"]
    for signal in (signals.flow_blocked, signals.flow_indeterminate, signals.flow_compensation_failed):
        monkeypatch.setattr(signal, "receivers", [])
    _alerts = example("mail_admins")  # receivers are held weakly
    instance = sagas.in_doubt.run()
    assert [(mail.subject, mail.body) for mail in mailoutbox] == [
        (f"[Django] {instance} is indeterminate", instance.reason)
    ]


def test_a_worker_logs_a_steps_own_lines_with_its_fields(cluster, broker):
    documented = {name: value for name, value in vars(example("LOGGING")).items() if name.isupper()}
    instance = sagas.payment.start("r")
    worker = cluster.celery_worker(pool="prefork", settings=documented)
    assert settles(instance) == "completed"
    assert f"WARNING prod.payment {instance.id} prod_charge Charging r." in worker.log


@pytest.mark.django_db(transaction=True)
def test_the_hook_restores_the_tenant(settings, monkeypatch):
    tenants, seen = example("class TenantContext"), []
    monkeypatch.setitem(sys.modules, tenants.__name__, tenants)
    monkeypatch.setattr(sagas.ledger, "record", lambda *_: seen.append(tenants.current_tenant.get()))
    settings.FLOWX = {"CONTEXT": ["documented.TenantContext"]}
    with tenants.TenantContext().restore("acme"):
        sagas.shipment.start("r")
    run_due()
    assert seen == ["acme"]

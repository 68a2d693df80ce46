"""Run by `manage.py shell` under these settings."""

from datetime import timedelta

from django.core.management import call_command
from django.test import Client

from flowx_django import clock
from tests.admin.elsewhere.models import Operator
from tests.admin.shop import Shop


def mend_a_doubt():
    for alias in "default", "journal":
        call_command("migrate", database=alias, run_syncdb=True, verbosity=0)
    client, instance = Client(), Shop().ship_in_doubt()
    client.force_login(Operator.objects.create(email="night@example.com", is_superuser=True))
    base = "/ops/flowx_django/flowinstance/"
    for url in (
        "/ops/flowx_django/",
        base,
        "/ops/flowx_django/indeterminateflowinstance/",
        f"{base}{instance.pk}/change/",
    ):
        text = client.get(url).text
        assert "order-1043" in text, url
        assert '"/admin/' not in text, url
    response = client.post(f"{base}{instance.pk}/do/happened/", {"seen": instance.revision, "reason": "Seen"})
    assert response.url == f"{base}{instance.pk}/change/"
    clock.offset = timedelta(minutes=1)
    client.post(f"{base}stand-in/", {"reason": "No worker"})
    print(instance.result(), *(row.entry.by for row in instance.journal if row.entry.by))

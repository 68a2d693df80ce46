"""An operator who is an `Account` repairs instances in the admin and through the API."""

from django.test import Client
from django.urls import reverse

from flowx_django import flow, step
from tests.production import sagas
from tests.production.accounts.models import Account


@step(effect="read_only")
def prod_address(account: Account) -> str:
    return account.email


@flow("prod.greet")
def greet(account: Account) -> str:
    return prod_address(account)


def main():
    operator = Account.objects.create(email="operator@example.com", is_staff=True, is_superuser=True)
    assert greet.run(operator).result() == operator.email

    browser = Client(SERVER_NAME="localhost")
    browser.force_login(operator)
    first, second = sagas.irreversible.run(), sagas.irreversible.run()
    page = browser.post(
        reverse("admin:flowx_django_flowinstance_confirm", args=[first.pk, "retry"]),
        {"reason": "Mended.", "seen": first.revision},
        follow=True,
    )
    assert "was recorded" in page.text
    answer = browser.post(
        reverse("flowx:instance-retry", args=[second.pk]),
        {"reason": "Mended.", "revision": second.revision},
        content_type="application/json",
    )
    assert answer.status_code == 200, answer.text
    print(first.journal[-1].entry.by, second.journal[-1].entry.by)

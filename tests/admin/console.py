"""Using the console through Django's test client."""

from django.contrib.auth import get_user_model
from django.contrib.auth.models import Permission
from django.test import Client

LIST = "/admin/flowx_django/flowinstance/"
OVERVIEW = "/admin/flowx_django/"
STUCK = "/admin/flowx_django/stuckflowinstance/"
INDETERMINATE = "/admin/flowx_django/indeterminateflowinstance/"
COMPENSATING = "/admin/flowx_django/compensatingflowinstance/"


def staff(*codenames):
    user = get_user_model().objects.create_user("+".join(codenames) or "nobody", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    client = Client()
    client.force_login(user)
    return client


def page(instance):
    return f"{LIST}{instance.pk}/change/"


def action(instance, name):
    return f"{LIST}{instance.pk}/do/{name}/"


def do(client, instance, name, **fields):
    return client.post(action(instance, name), {"seen": instance.revision, "reason": "Checked", **fields}, follow=True)


def buttons(response):
    return [shown.name for shown in response.context["mends"] + response.context["others"]]


def listed(response):
    return [row.key for row in response.context["cl"].result_list]


def state(instance):
    instance.refresh_from_db()
    return instance.state

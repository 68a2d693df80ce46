from itertools import count

import pytest
from django.contrib.auth.models import Permission, User
from rest_framework.test import APIClient

from tests.cli.operations import ops, order

__all__ = ["ops", "order"]


class Client(APIClient):
    default_format = "json"


@pytest.fixture
def client_with(db, settings):
    """A client whose user has exactly these permissions."""
    settings.ROOT_URLCONF = "tests.api.urls"
    numbers = count(1)

    def make(*codenames):
        user = User.objects.create(username=f"user{next(numbers)}")
        user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
        client = Client()
        client.force_authenticate(user)
        return client

    return make


@pytest.fixture
def api(client_with):
    return client_with(
        *Permission.objects.filter(content_type__app_label="flowx_django").values_list("codename", flat=True)
    )

from datetime import timedelta

import pytest

from flowx_django import clock
from flowx_django.definitions import registry
from tests.admin.shop import Shop


@pytest.fixture
def shop(transactional_db):
    with registry.isolated():
        yield Shop()


@pytest.fixture
def travel(monkeypatch):
    return lambda **span: monkeypatch.setattr(clock, "offset", timedelta(**span))

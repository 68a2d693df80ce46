from datetime import timedelta

import pytest

from flowx_django import clock
from flowx_django.definitions import registry


@pytest.fixture(autouse=True)
def _own_definitions(db):
    with registry.isolated():
        registry.steps.clear()
        registry.flows.clear()
        yield
    clock.offset = timedelta()


@pytest.fixture
def calls():
    return []

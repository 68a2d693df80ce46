from datetime import timedelta

import pytest

from flowx_django import clock
from tests.commands import parts


@pytest.fixture(autouse=True)
def _services(db, settings, monkeypatch):
    monkeypatch.setattr(clock, "offset", timedelta())
    settings.FLOWX = {"SERVICES": {"tests.commands.parts.Log": "tests.commands.parts.open_log"}}
    parts.LOG.clear()
    parts.HOOKS.clear()


@pytest.fixture
def log():
    return parts.LOG

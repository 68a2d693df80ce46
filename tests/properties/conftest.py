import logging

import pytest


@pytest.fixture(autouse=True)
def _simulated(db, settings, caplog):
    settings.FLOWX = {"LEASE_SECONDS": 300}
    caplog.set_level(logging.CRITICAL, "flowx_django")

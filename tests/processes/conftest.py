import pytest

from flowx_django import Step
from tests.processes.watching import watched_invoke


@pytest.fixture
def cluster(cluster, settings, tmp_path, monkeypatch):
    """Every process, this one too, has the test flows and watches their steps."""
    settings.TEST_GATES = str(tmp_path)
    cluster.settings |= {"TEST_GATES": settings.TEST_GATES, "TEST_IMPORTS": ["tests.processes.sagas"]}
    monkeypatch.setattr(Step, "invoke", watched_invoke)
    return cluster

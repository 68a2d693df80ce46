import pytest
from psycopg import IsolationLevel

from flowx_django import Step
from tests.processes.watching import watched_invoke


@pytest.fixture
def cluster(cluster, settings, tmp_path, monkeypatch):
    """Every process, this one too, has the test flows and watches their steps."""
    settings.TEST_GATES = str(tmp_path)
    cluster.settings |= {"TEST_GATES": settings.TEST_GATES, "TEST_IMPORTS": ["tests.processes.sagas"]}
    monkeypatch.setattr(Step, "invoke", watched_invoke)
    return cluster


@pytest.fixture
def separate_commit(cluster, database_proxy):
    """With an isolation level set, a "database" step's COMMIT is sent after its journal row instead of with it."""
    cluster.settings["DATABASES"]["default"]["OPTIONS"] = {"isolation_level": IsolationLevel.READ_COMMITTED}

import pytest


@pytest.fixture
def cluster(cluster, settings, tmp_path):
    """The processes that it starts have this package's flows, and gates around their steps."""
    settings.TEST_GATES = str(tmp_path)
    cluster.settings |= {"TEST_GATES": settings.TEST_GATES, "TEST_IMPORTS": ["tests.production.sagas"]}
    return cluster

import os
from uuid import uuid4

import pytest
from django.db import connection

from tests.support.cluster import Cluster
from tests.support.proxy import Proxy
from tests.support.servers import HOST, Redis

# Celery prefers this variable to its settings, and the tests must never publish to a broker that they didn't start.
os.environ.pop("CELERY_BROKER_URL", None)


def pytest_configure(config):
    config.addinivalue_line("markers", "postgres: needs PostgreSQL, and is skipped on SQLite")
    config.addinivalue_line("markers", "sqlite: needs SQLite, and is skipped on PostgreSQL")


def pytest_report_header():
    return f"database: {connection.display_name}"


def pytest_runtest_setup(item):
    other = "postgres" if connection.vendor == "sqlite" else "sqlite"
    if item.get_closest_marker(other):
        pytest.skip(f"runs on {other} only")


@pytest.fixture(autouse=True)
def _empty_provider_ledger(settings, tmp_path_factory):
    settings.PROVIDER_LEDGER = str(tmp_path_factory.getbasetemp() / f"provider-{uuid4().hex}.sqlite3")


@pytest.fixture
def cluster(transactional_db, settings, tmp_path):
    """Real processes on this test's database, with short leases. Their logs are shown if the test fails."""
    settings.FLOWX = {**settings.FLOWX, "LEASE_SECONDS": 2, "SCAN_SECONDS": 0.1}
    shared = {
        "DATABASES": {"default": connection.settings_dict},
        "FLOWX": settings.FLOWX,
        "PROVIDER_LEDGER": settings.PROVIDER_LEDGER,
    }
    with Cluster(tmp_path, settings=shared) as cluster:
        yield cluster
    print(cluster.logs())


@pytest.fixture
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture
def broker(request, monkeypatch, tmp_path):
    """Gives this process and those it starts a broker: Redis beside PostgreSQL, a folder beside SQLite."""
    url = (
        f"folder://{tmp_path}/broker" if connection.vendor == "sqlite" else request.getfixturevalue("redis_server").url
    )
    monkeypatch.setenv("CELERY_BROKER_URL", url)
    return url


@pytest.fixture
def database_proxy(cluster):
    """Stands between the cluster's processes and PostgreSQL. The test's own connection stays direct."""
    with Proxy(connection.settings_dict["PORT"]) as proxy:
        cluster.settings["DATABASES"] = {"default": connection.settings_dict | {"HOST": HOST, "PORT": proxy.port}}
        yield proxy

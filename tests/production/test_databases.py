"""A web process and a Celery worker, under the database settings of real deployments."""

import psycopg
import pytest
from django.db import connection

from tests.production import web
from tests.production.replica import Replica
from tests.support.servers import HOST, PgBouncer, Postgres


def database(**changes):
    return {"DATABASES": {"default": connection.settings_dict | changes}}


def works(cluster, settings, pool="prefork", job="main"):
    # Long enough that a busy machine costs no lease, with a heartbeat every half second.
    cluster.settings |= settings | {"ALLOWED_HOSTS": ["localhost"]}
    cluster.settings["FLOWX"] |= {"LEASE_SECONDS": 30, "STUCK_SECONDS": 1}
    worker = cluster.celery_worker(pool=pool, concurrency=2, wait=False)
    cluster.manage("shell", "-c", f"from tests.production import web; web.{job}()")
    assert "flowx.work" in worker.log
    assert "Traceback" not in worker.log
    assert "failed (" not in worker.log


@pytest.mark.postgres
def test_pgbouncer_in_transaction_mode(cluster, broker):
    with PgBouncer(connection.settings_dict) as bouncer:
        works(cluster, database(HOST=HOST, PORT=bouncer.port))


@pytest.mark.postgres
@pytest.mark.parametrize("pool", ["prefork", "threads"])
def test_djangos_connection_pool(cluster, broker, pool):
    works(cluster, database(OPTIONS={"pool": {"min_size": 1, "max_size": 3}}), pool)


@pytest.mark.postgres
def test_a_lease_is_renewed_while_steps_hold_the_whole_pool(cluster, broker):
    cluster.settings |= database(OPTIONS={"pool": {"min_size": 1, "max_size": 1}})
    cluster.celery_worker()
    web.outlast_a_lease()


@pytest.mark.postgres
def test_server_side_binding(cluster, broker):
    works(cluster, database(OPTIONS={"server_side_binding": True, "prepare_threshold": 1}))


def test_naive_local_time_is_refused_but_a_worker_which_ignores_checks_keeps_time(cluster, broker):
    works(cluster, {"USE_TZ": False, "TIME_ZONE": "America/Los_Angeles"}, job="place_orders")
    with pytest.raises(RuntimeError, match=r"flowx\.E1103"):
        cluster.manage("check")


@pytest.mark.postgres
def test_a_journal_of_its_own_and_a_replica_that_lags(cluster, broker):
    def alias(server, name):
        return {"ENGINE": "django.db.backends.postgresql", "USER": "postgres", "HOST": HOST} | {
            "PORT": server.port,
            "NAME": name,
        }

    with Postgres(fsync="off") as primary:
        with psycopg.connect(primary.url, autocommit=True) as admin:
            admin.execute("CREATE DATABASE journal")
        databases = {"default": alias(primary, "postgres"), "journal": alias(primary, "journal")}
        cluster.settings |= {"DATABASES": databases, "DATABASE_ROUTERS": ["tests.production.replica.Router"]}
        for name in databases:
            cluster.manage("migrate", "--run-syncdb", "--skip-checks", "--database", name)
        with Replica(primary) as replica:
            replica.fall_behind()
            databases |= {"default_replica": alias(replica, "postgres"), "journal_replica": alias(replica, "journal")}
            works(cluster, {})
            for server, written in ((primary, 5), (replica, 0)):
                with psycopg.connect(server.url) as reader:
                    assert reader.execute("SELECT COUNT(*) FROM processes_write").fetchone() == (written,)

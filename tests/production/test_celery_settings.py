"""Project-wide Celery settings, which reach flowx's tasks as they do any other."""

import pytest

from tests.processes.gates import Gate
from tests.processes.outcomes import settles
from tests.production import sagas

NO_MORE_SCANS = {"FLOWX": {"SCAN_SECONDS": 3600}}

START_ON_A_READY_WORKER = """
from tests.production import sagas
print(sagas.order.start("r").result(timeout=30))
"""


def only(serializer):
    return {"CELERY_TASK_SERIALIZER": serializer, "CELERY_ACCEPT_CONTENT": [serializer]}


@pytest.mark.parametrize(
    ("settings_", "arguments"),
    [
        pytest.param(only("pickle"), [], id="pickle"),
        pytest.param(only("msgpack") | {"CELERY_TASK_COMPRESSION": "gzip"}, [], id="msgpack"),
        pytest.param({"CELERY_TASK_DEFAULT_QUEUE": "main"}, [], id="default queue"),
        pytest.param({"CELERY_TASK_ROUTES": {"*": {"queue": "unserved"}}}, [], id="catch-all route"),
        pytest.param({"FLOWX": NO_MORE_SCANS["FLOWX"] | {"QUEUE": "sagas"}}, ["-Q", "sagas"], id="own queue"),
    ],
)
def test_hints_reach_the_worker(cluster, broker, settings_, arguments):
    cluster.settings |= NO_MORE_SCANS | settings_
    cluster.env["C_FORCE_ROOT"] = "1"  # Celery refuses pickle to root
    cluster.celery_worker(*arguments)
    assert cluster.manage("shell", "--no-imports", "-c", START_ON_A_READY_WORKER) == "shipped r\n"


# On a polled broker, such as the folder, Celery's pool can deadlock when it kills a child that holds its result lock.
@pytest.mark.parametrize(
    "limit", ["CELERY_TASK_SOFT_TIME_LIMIT", pytest.param("CELERY_TASK_TIME_LIMIT", marks=pytest.mark.postgres)]
)
def test_a_time_limit_is_an_unknown_outcome(cluster, broker, limit):
    Gate("inside prod_ship").close()
    Gate("inside prod_charge").close()
    external, idempotent = sagas.shipment.start("external"), sagas.payment.start("idempotent")
    worker = cluster.celery_worker(pool="prefork", concurrency=2, settings={limit: 3})
    assert (settles(external), sagas.effects("external")) == ("indeterminate", ["ship"])
    assert (settles(idempotent), sagas.effects("idempotent")) == ("completed", ["charge"])

    # Not alongside the others, because on SQLite its transaction would hold them up.
    Gate("inside prod_reserve").close()
    database = sagas.order.start("database")
    assert (settles(database), sagas.writes("database")) == ("completed", ["reserve"])
    assert worker.log.count("time limit (3s) exceeded") >= 3

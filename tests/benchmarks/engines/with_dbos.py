"""DBOS, tuned for speed with every commit still synchronous.

Its pool neither pings nor resets a connection, and reuses the warmest. Transactions are READ COMMITTED, as the
others' are, not SERIALIZABLE. The queue is polled 50 times as often as by default, and only by the workers.
"""

import os
import threading
import uuid

from dbos import DBOS, SetWorkflowID, SQLAlchemyDatasource

from tests.benchmarks.engines import observer
from tests.benchmarks.work import Work, act, saga_by_hand

ENGINE = {"pool_pre_ping": False, "pool_use_lifo": True, "pool_reset_on_return": None}
QUEUE = {"polling_interval_sec": 0.02, "worker_concurrency": 64}
URL = os.environ["DATABASE_URL"]

DBOS(
    config={
        "name": "bench",
        "system_database_url": URL,
        "db_engine_kwargs": ENGINE,
        "application_version": "1",
        "executor_id": str(os.getpid()),
        "log_level": "ERROR",
    }
)
datasource = SQLAlchemyDatasource.create(URL, ENGINE)


@DBOS.step()
def plain_step(kind, number, declines):
    return act(kind, number, declines)


@datasource.transaction(isolation_level="READ COMMITTED")
def database_step(kind, number, declines):
    return act(kind, number, declines, datasource.sql_session().connection().exec_driver_sql)


@DBOS.workflow()
def saga(*params):
    work = Work(*params)
    return saga_by_hand(work, database_step if work.database else plain_step)


if not os.environ.get("BENCH_WORKER"):
    DBOS.listen_queues([])
DBOS.launch()
queue = DBOS.register_queue("bench", **QUEUE)


def start(work):
    return queue.enqueue(saga, *work).workflow_id


def run(work):
    with SetWorkflowID(handle := str(uuid.uuid4())):
        saga(*work)
    return handle


def is_busy():
    return observer().value(
        "SELECT EXISTS (SELECT FROM dbos.workflow_status WHERE status = 'ENQUEUED') "
        "OR EXISTS (SELECT FROM dbos.workflow_status WHERE status = 'PENDING')"
    )


def outcomes(handles):
    return [found.output for found in DBOS.list_workflows(workflow_ids=handles, status="SUCCESS", load_input=False)]


def serve():
    threading.Event().wait()

"""DBOS, with the settings that were fastest here.

No ping before each use of a connection, READ COMMITTED for transactions
as the others have, and a queue that is polled often.
"""

import os
import threading
import uuid

from dbos import DBOS, SetWorkflowID, SQLAlchemyDatasource

from tests.benchmarks.engines import observer
from tests.benchmarks.work import Work, act, saga_by_hand

ENGINE = {"pool_pre_ping": False}
QUEUE = {"polling_interval_sec": 0.02, "worker_concurrency": 16}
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

"""Absurd, tuned for speed with every commit still synchronous.

A worker claims in batches and polls often. It has one thread: more would share one connection, and are slower.
Absurd has no call that runs a task in place, so `run` spawns it and works one batch.
"""

import os
from functools import partial

import psycopg
from absurd_sdk import Absurd

from tests.benchmarks.engines import observer
from tests.benchmarks.work import Declined, Work, act, saga_by_hand

WORKER = {"concurrency": 1, "batch_size": 100, "poll_interval": 0.02}

connection = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
app = Absurd(connection, queue_name="bench")
app.create_queue()


@app.register_task("saga")
def saga(params, context):
    work = Work(*params)
    return saga_by_hand(work, partial(perform, context, work.database))


def perform(context, database, kind, number, declines):
    step = context.begin_step(f"{kind}-{number}")
    result = step.state
    if not step.done:
        try:
            if database:
                with connection.transaction():
                    result = context.complete_step(step, act(kind, number, declines, connection.execute))
            else:
                result = context.complete_step(step, act(kind, number, declines))
        except Declined:
            context.complete_step(step, None)  # or a crash in the unwind would try the step again
    if result is None:
        raise Declined
    return result


def start(work):
    return app.spawn("saga", work)["task_id"]


def run(work):
    handle = start(work)
    app.work_batch()
    return handle


def is_busy():
    return observer().value("SELECT EXISTS (SELECT FROM absurd.r_bench WHERE state IN ('pending', 'running'))")


def outcomes(handles):
    sql = "SELECT completed_payload FROM absurd.t_bench WHERE state = 'completed' AND task_id = ANY(%s)"
    return [outcome for (outcome,) in observer().execute(sql, [handles])]


def serve():
    app.start_worker(**WORKER)

"""The contenders. A process loads one, and each has the same functions.

run(work)         runs one saga here and now, and returns a handle
start(work)       leaves one to the workers, and returns a handle
is_busy()         whether any saga is unfinished
outcomes(handles) how they ended, read back from storage
serve()           is a worker process, where Celery is not
"""

import os
from functools import cache
from importlib import import_module

from tests.benchmarks.databases import Database

MODULES = {"flowx": "with_flowx", "Absurd": "with_absurd", "DBOS": "with_dbos", "Celery chain": "with_celery"}
RIVALS = ("flowx", "Absurd", "DBOS")


@cache
def current():
    return import_module(f"{__name__}.{MODULES[os.environ['BENCH_ENGINE']]}")


@cache
def observer():
    """The benchmark's own connection to this process's database, with no added delay."""
    return Database(os.environ["DIRECT_DATABASE_URL"])

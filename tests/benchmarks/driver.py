"""A process for one contender, so that no engine's threads or garbage slow another."""

import cProfile
import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial

from tests.benchmarks import engines

TIMEOUT_SECONDS = 600
_profiler = cache(cProfile.Profile)


class Driver:
    """`driver(function, *args)` calls a module's function there."""

    def __init__(self, environment, log_file, profile_file=None):
        self._profile_file = profile_file
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.pid = self._pool.submit(_move_in, environment, log_file).result()
        self._ready = self._pool.submit(_load_engine)

    def __call__(self, function, *args):
        self._ready.result(TIMEOUT_SECONDS)
        if self._profile_file:
            function = partial(_profiled, self._profile_file, function)
        return self._pool.submit(function, *args).result(TIMEOUT_SECONDS)

    def later(self, function, *args):
        return partial(self, function, *args)

    def kill(self):
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)
        self._pool.shutdown()


def _move_in(environment, log_file):
    os.environ.update(environment)
    with open(log_file, "ab") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    return os.getpid()


def _load_engine():
    engines.current()


def _profiled(file, function, *args):
    try:
        return _profiler().runcall(function, *args)
    finally:
        _profiler().dump_stats(file)

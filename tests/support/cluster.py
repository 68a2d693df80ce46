import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.process import Process

ROOT = Path(__file__).parents[2]


class Cluster:
    """Starts workers and commands that share Django settings, and kills them all on exit.

    `settings` override tests.settings in each process, and must be JSON. Every method takes further `settings`
    and `env` for its one process.
    """

    def __init__(self, log_directory, *, settings=None, env=None):
        self.log_directory = Path(log_directory)
        self.settings = settings or {}
        self.env = env or {}
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        for process in self.processes:
            process.kill()

    def celery_worker(self, *arguments, pool="solo", concurrency=1, app="example_project", wait=True, **overrides):
        worker = self.python(
            *("-m", "celery", "--app", app, "worker", "--pool", pool, "--concurrency", concurrency),
            *("--loglevel", "INFO", "--without-mingle", "--without-gossip", "--without-heartbeat", *arguments),
            **overrides,
        )
        if wait:
            worker.wait_for_log(" ready.")
        return worker

    def inline_worker(self, *arguments, **overrides):
        return self.python("manage.py", "flowx", "recover", "--inline", "--loop", *arguments, **overrides)

    def python(self, *arguments, **overrides):
        log_file = self.log_directory / f"process-{len(self.processes) + 1}.log"
        process = Process([sys.executable, *arguments], log_file, cwd=ROOT, env=self.environment(**overrides))
        self.processes.append(process)
        return process

    def manage(self, *arguments, **overrides):
        """Run a management command to its end, and return what it printed."""
        command = [sys.executable, "manage.py", *map(str, arguments)]
        done = subprocess.run(command, cwd=ROOT, env=self.environment(**overrides), capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def environment(self, *, settings=None, env=None):
        return {
            **os.environ,
            "DJANGO_SETTINGS_MODULE": "tests.settings",
            "PYTHONUNBUFFERED": "1",
            "TEST_SETTINGS": json.dumps(self.settings | (settings or {})),
            **self.env,
            **(env or {}),
        }

    def logs(self):
        return "\n".join(f"--- {p.log_file.name} (pid {p.pid}) ---\n{p.log}" for p in self.processes)

"""The tutorial, as it is written, in a new project with a real Celery worker. Only the installation is left out."""

import os
import shlex
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.docs import pages
from tests.support.process import Process

BROKER = "redis://localhost:6379/0"
PROGRAMS = {
    "python": [sys.executable],
    "django-admin": [sys.executable, "-m", "django"],
    "celery": [sys.executable, "-m", "celery"],
}


class Project:
    def __init__(self, folder, broker, stack):
        self.folder, self.broker, self.stack = folder, broker, stack
        self.env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
        self.env |= {"CELERY_BROKER_URL": broker, "PYTHONPATH": str(pages.ROOT)}
        self.worker = None
        self.imports = []

    def append(self, block):
        with (self.folder / block.file).open("a") as file:
            file.write("\n" + block.text.replace(BROKER, self.broker))

    def terminal(self, line):
        program, *arguments = shlex.split(line)
        if program != "celery":
            self._run([*PROGRAMS[program], *arguments])
            return
        if self.worker:
            self.worker.stop()
        log = self.folder / ("restarted.log" if self.worker else "worker.log")
        self.worker = Process([*PROGRAMS[program], *arguments], log, cwd=self.folder, env=self.env)
        self.stack.callback(self.worker.kill)
        self.worker.wait_for_log(" ready.")

    def shell(self, block):
        """Each block gets a process of its own, with the imports that were typed before it."""
        script = [
            *self.imports,
            "from tests.docs.examples import run",
            f"run({block.source!r}, {block.page!r}, vars())",
        ]
        self._run([sys.executable, "manage.py", "shell", "-c", "\n".join(script)])
        self.imports += [line for line in block.text.splitlines() if line.startswith("from ")]

    def _run(self, command):
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, f"{done.stdout}{done.stderr}{self.worker.log if self.worker else ''}"


@pytest.mark.sqlite  # the project has its own database, so once is enough
def test_the_tutorial_works_in_a_new_project(tmp_path, redis_server):
    installation, *blocks = pages.blocks(pages.TUTORIAL)
    assert "pip install" in installation.text
    with ExitStack() as stack:
        project = Project(tmp_path, redis_server.url, stack)
        for block in blocks:
            if block.language == "sh":
                for line in block.text.splitlines():
                    project.terminal(line)
            elif block.file:
                project.append(block)
            else:
                project.shell(block)

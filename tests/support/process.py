import atexit
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.support.waiting import wait_until


class Process:
    """A program in a process group of its own, with its output in a file."""

    def __init__(self, command, log_file, **popen_options):
        self.log_file = Path(log_file)
        with self.log_file.open("ab") as output:
            self._popen = subprocess.Popen(
                [str(part) for part in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **popen_options,
            )
        self.pid = self._popen.pid
        atexit.register(self.kill)

    @property
    def alive(self):
        return self._popen.poll() is None

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def wait_for_log(self, text):
        def logged():
            ended = not self.alive
            found = text in self.log
            if ended and not found:
                raise RuntimeError(f"the process ended before it logged {text!r}:\n{self.log}")
            return found

        wait_until(logged, describe=lambda: self.log)

    def wait(self, timeout=60):
        """The exit status; -9 after SIGKILL."""
        return self._popen.wait(timeout)

    def stop(self, signum=signal.SIGTERM, *, wait=True):
        """Signal the main process alone, as a supervisor does. SIGTERM is Celery's warm shutdown."""
        self._popen.send_signal(signum)
        return self.wait() if wait else None

    def kill(self):
        self._signal_group(signal.SIGKILL)
        self.wait()
        atexit.unregister(self.kill)

    def freeze(self):
        self._signal_group(signal.SIGSTOP)

    def thaw(self):
        self._signal_group(signal.SIGCONT)

    def _signal_group(self, signum):
        if self.alive:  # Once it is reaped, the id may be someone else's.
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signum)

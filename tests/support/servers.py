"""Throwaway servers on loopback. Use one as a context manager; `crash()` and `start()` keep its port and data."""

import atexit
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from tests.support.process import Process
from tests.support.programs import find_program, require_program
from tests.support.waiting import wait_until

HOST = "127.0.0.1"


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


class Server:
    program: str
    crash_signal = signal.SIGKILL

    def __init__(self):
        self.executable = Path(require_program(self.program))
        self.port = free_port()
        self.directory = Path(tempfile.mkdtemp(prefix=f"flowx-{self.program}-"))
        self.process = None
        self._run_options = {"cwd": self.directory}
        if os.geteuid() == 0:  # PostgreSQL and PgBouncer refuse to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.directory, nobody.pw_uid, nobody.pw_gid)
            self._run_options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    @classmethod
    def installed(cls):
        return find_program(cls.program) is not None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exc_info):
        self.crash()
        shutil.rmtree(self.directory)

    def start(self):
        self.process = Process(self.command(), self.directory / "server.log", **self._run_options)
        atexit.register(self.crash)
        wait_until(lambda: not self.process.alive or self.answers(), describe=lambda: self.process.log)
        if not self.process.alive:
            raise RuntimeError(f"{self.program} did not start:\n{self.process.log}")

    def crash(self):
        """Stop at once, saving nothing."""
        self.process.thaw()
        self.process.stop(self.crash_signal)
        atexit.unregister(self.crash)

    def restart(self):
        self.crash()
        self.start()

    def command(self):
        raise NotImplementedError

    def answers(self):
        raise NotImplementedError


class SqlServer(Server):
    url: str

    def answers(self):
        try:
            psycopg.connect(self.url, connect_timeout=2).close()
        except psycopg.OperationalError:
            return False
        return True


class Postgres(SqlServer):
    """Commits are synchronous and fsync is on. Keyword arguments are server parameters."""

    program = "initdb"
    crash_signal = signal.SIGQUIT  # Ends the backends too, with no checkpoint: the next start replays the log.

    def __init__(self, **parameters):
        super().__init__()
        self.url = f"postgres://postgres@{HOST}:{self.port}/postgres"
        self.parameters = {
            "listen_addresses": HOST,
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 200,
            **parameters,
        }
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([self.executable, *options, "data"], check=True, stdout=subprocess.DEVNULL, **self._run_options)

    def command(self):
        parameters = [f"--{name}={value}" for name, value in self.parameters.items()]
        return [self.executable.resolve().with_name("postgres"), "-D", "data", *parameters]


class PgBouncer(SqlServer):
    """Transaction pooling in front of the database of a Django `settings_dict`."""

    program = "pgbouncer"

    def __init__(self, database):
        super().__init__()
        self.url = f"postgres://{database['USER']}@{HOST}:{self.port}/{database['NAME']}"
        (self.directory / "pgbouncer.ini").write_text(
            "[databases]\n"
            f"* = host={database['HOST']} port={database['PORT']} user={database['USER']}\n"
            "[pgbouncer]\n"
            f"listen_addr = {HOST}\n"
            f"listen_port = {self.port}\n"
            "unix_socket_dir =\n"
            "auth_type = any\n"
            "pool_mode = transaction\n"
        )

    def command(self):
        return [self.executable, "pgbouncer.ini"]


class Redis(Server):
    """Keeps nothing on disk, so a crash loses every message."""

    program = "redis-server"

    def __init__(self):
        super().__init__()
        self.url = f"redis://{HOST}:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, socket_timeout=5)

    def command(self):
        return [self.executable, "--bind", HOST, "--port", self.port, "--save", ""]

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

"""The servers of one run, and the databases and processes that a row asks for."""

import itertools
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.benchmarks.databases import Database
from tests.benchmarks.driver import Driver
from tests.benchmarks.work import EFFECTS_TABLE
from tests.support.cluster import Cluster
from tests.support.proxy import Proxy

SETTINGS = "tests.benchmarks.settings"
WORKER_PROCESSES = 2


class Bench:
    def __init__(self, postgres, redis, directory, *, quick, profiles):
        self.postgres, self.redis, self.directory = postgres, redis, directory
        self.quick, self.profiles = quick, profiles
        self.server = Database(postgres.url)
        self.numbers = itertools.count(1)
        self.cleanup = None
        self._templates = set()

    def size(self, full, quick):
        return quick if self.quick else full

    @contextmanager
    def row(self, name):
        """Everything that the row starts ends with it."""
        self.row_name, self.row_directory = name, self.directory / name
        self.row_directory.mkdir(exist_ok=True)
        self.redis.client.flushall()
        self.redis_databases = itertools.count()
        with self.part():
            yield

    @contextmanager
    def part(self):
        """What is started inside ends on leaving."""
        outer = self.cleanup
        try:
            with ExitStack() as self.cleanup:
                yield
        finally:
            self.cleanup = outer

    def site(self, engine="flowx", *, delay=0.0, sqlite=False, **env):
        """An engine on an empty database of its own, with `delay` seconds added to each round trip."""
        name = f"{engine.split()[0].lower()}_{next(self.numbers)}"
        if sqlite:
            site = Site(self, engine, name, f"sqlite:///{self.row_directory / name}.sqlite3", env)
            site.install()
            return site
        self.server.execute(f"CREATE DATABASE {name} TEMPLATE {self._template(engine)}")
        self.cleanup.callback(self.server.execute, f"DROP DATABASE {name} WITH (FORCE)")
        if delay:
            proxy = self.cleanup.enter_context(Proxy(self.postgres.port, delay=delay))
            env["DATABASE_URL"] = self._url(name).replace(f":{self.postgres.port}/", f":{proxy.port}/")
        return Site(self, engine, name, self._url(name), env)

    def _url(self, name):
        return f"{self.postgres.url.rpartition('/')[0]}/{name}".replace("postgres:", "postgresql:", 1)

    def _template(self, engine):
        name = f"{engine.split()[0].lower()}_template"
        if name not in self._templates:
            self.server.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
            self.server.execute(f"CREATE DATABASE {name}")
            Site(self, engine, name, self._url(name), {}).install()
            self._templates.add(name)
        return name


class Site:
    """One engine's database, and the processes that use it."""

    def __init__(self, bench, engine, name, url, env):
        self.bench, self.engine, self.name = bench, engine, name
        self.database = Database(url)
        directory = bench.row_directory / name
        directory.mkdir()
        env = {
            "BENCH_ENGINE": engine,
            "DJANGO_SETTINGS_MODULE": SETTINGS,
            "EXAMPLE_DATA_DIR": str(directory),
            "DATABASE_URL": url,
            "DIRECT_DATABASE_URL": url,
            "CELERY_BROKER_URL": f"{bench.redis.url.rpartition('/')[0]}/{next(bench.redis_databases)}",
            **env,
        }
        self.cluster = bench.cleanup.enter_context(Cluster(directory, env=env))

    def install(self):
        if self.engine == "flowx":
            self.cluster.manage("migrate", "--run-syncdb")
        elif self.engine == "Absurd":
            absurdctl = Path(sys.executable).with_name("absurdctl")
            subprocess.run([absurdctl, "init", "-d", self.database.url], check=True, stdout=subprocess.DEVNULL)
        self.database.execute(EFFECTS_TABLE)
        self.database.close()

    def driver(self):
        profiles = self.engine == "flowx" and self.bench.profiles
        profile = profiles and profiles / f"{self.bench.row_name}-{self.name}.prof"
        driver = Driver(self.cluster.env, self.cluster.log_directory / "driver.log", profile)
        self.bench.cleanup.callback(driver.kill)
        return driver

    def start_workers(self, processes=WORKER_PROCESSES):
        if self.engine in ("Absurd", "DBOS"):
            command = ("-m", "tests.benchmarks.engines")
            self.workers = [self.cluster.python(*command, env={"BENCH_WORKER": "1"}) for _ in range(processes)]
        else:
            options = {"pool": "prefork", "concurrency": processes, "wait": False}
            self.workers = [self.cluster.celery_worker("--loglevel", "WARNING", **options)]
        for worker in self.workers:
            worker.wait_for_log("Ready for work")

    def freeze_workers(self):
        for worker in self.workers:
            worker.freeze()

    @contextmanager
    def workers_thawed(self):
        """Between their turns workers stay frozen, so that their polling costs the others nothing."""
        for worker in self.workers:
            worker.thaw()
        yield
        self.freeze_workers()

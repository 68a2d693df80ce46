"""A streaming replica, and a router that reads from it and keeps the journal in a database of its own."""

import subprocess

import psycopg

from tests.support.servers import HOST, Postgres, Server


class Replica(Postgres):
    def __init__(self, primary):
        Server.__init__(self)
        self.url = f"postgres://postgres@{HOST}:{self.port}/postgres"
        self.parameters = primary.parameters | {"port": self.port}
        backup = [self.executable.resolve().with_name("pg_basebackup"), "--dbname", primary.url, "--pgdata", "data"]
        options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        subprocess.run([*backup, *options], check=True, **self._run_options)

    def fall_behind(self):
        with psycopg.connect(self.url) as connection:
            connection.execute("SELECT pg_wal_replay_pause()")


class Router:
    def db_for_write(self, model, **hints):
        return self._home(model._meta.app_label)

    def db_for_read(self, model, **hints):
        if model._meta.app_label in ("auth", "sessions"):
            return "default"
        return f"{self.db_for_write(model)}_replica"

    def allow_relation(self, first, second, **hints):
        return True

    def allow_migrate(self, db, app_label, **hints):
        return db == self._home(app_label)

    def _home(self, app_label):
        return "journal" if app_label == "flowx_django" else "default"

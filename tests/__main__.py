"""Run the suite on SQLite, then on a throwaway PostgreSQL with Redis, and say how each went. Arguments go to pytest."""

import os
import subprocess
import sys

from tests.support.programs import REQUIRE_ALL
from tests.support.servers import Postgres, Redis


def run_pytest(database_url=None):
    env = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
    if database_url:
        env["DATABASE_URL"] = database_url
    command = [sys.executable, "-m", "pytest", "--numprocesses=auto", "--dist=worksteal", *sys.argv[1:]]
    return "FAILED" if subprocess.run(command, env=env).returncode else "passed"


def run_on_servers():
    missing = [server.__name__ for server in (Postgres, Redis) if not server.installed()]
    if missing:
        verdict = "FAILED" if os.environ.get(REQUIRE_ALL) else "skipped"
        return f"{verdict} (not installed: {', '.join(missing)})"
    with Postgres() as postgres:
        return run_pytest(postgres.url)


def main():
    verdicts = {"SQLite, with a folder as the broker": run_pytest(), "PostgreSQL and Redis": run_on_servers()}
    print()
    for backends, verdict in verdicts.items():
        print(f"{backends}: {verdict}")
    return any(verdict.startswith("FAILED") for verdict in verdicts.values())


if __name__ == "__main__":
    sys.exit(main())

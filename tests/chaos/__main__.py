"""Run the example shop while its workers, broker and database fail, then audit it. Exits with 1 on any finding."""

import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import django

from tests.chaos import sabotage
from tests.chaos.brokers import BROKERS
from tests.chaos.faults import WEIGHTS, Fault
from tests.chaos.traps import POINTS
from tests.support.cluster import Cluster
from tests.support.servers import Postgres


def count(text):
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


def parse_options():
    parser = argparse.ArgumentParser(
        "python -m tests.chaos",
        description=__doc__,
        epilog=f"Actions: {', '.join(WEIGHTS)}. Points: {', '.join(POINTS)}.",
    )
    add = parser.add_argument
    add("--sagas", type=count, default=1000, help="how many to start (default: %(default)s)")
    add("--faults", type=count, default=30, help="how many to inject (default: %(default)s)")
    add("--seed", type=int, default=1, help="picks the sagas and faults, but not their timing (default: %(default)s)")
    add("--broker", choices=BROKERS, default="redis", help="(default: %(default)s)")
    add("--only", type=Fault.parse, nargs="+", metavar="ACTION@POINT", help="inject just these faults, in turn")
    add("--sabotage", choices=[sabotage.FENCE, sabotage.ATTEMPT_RECORD], help="take this out of the engine")
    add("--hasty-operator", action="store_true", help="rule on doubts while their worker is still frozen")
    add("--logs", type=Path, metavar="DIRECTORY", help="keep the logs under this, even if the audit is clean")
    add("--json", action="store_true", help="print the report as JSON")
    options = parser.parse_args()
    if options.logs and not options.logs.is_dir():
        parser.error(f"--logs needs a directory that exists, and {options.logs} isn't one")
    if missing := [server.program for server in (Postgres, BROKERS[options.broker]) if not server.installed()]:
        parser.error(f"this needs PostgreSQL and the broker installed, and can't find {' or '.join(missing)}")
    return options


def main():
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers and workers are stopped
    directory = Path(tempfile.mkdtemp(prefix="flowx-chaos-", dir=options.logs)).resolve()
    print(f"Logs are in {directory}.", file=sys.stderr)
    with Postgres() as database, BROKERS[options.broker]() as broker:
        environment = {
            "DJANGO_SETTINGS_MODULE": "tests.chaos.settings",
            "EXAMPLE_DATA_DIR": str(directory),
            "DATABASE_URL": database.url,
            "CELERY_BROKER_URL": broker.url,
            sabotage.VARIABLE: options.sabotage or "",
        }
        os.environ.update(environment)
        django.setup()
        from tests.chaos import report, rig  # these need the apps to be loaded

        with Cluster(directory, env=environment) as cluster:
            figures, explanation = rig.run(options, cluster, database, broker)
    for line in explanation:
        print(line, file=sys.stderr)
    print(json.dumps(figures) if options.json else "\n".join(report.describe(figures)))
    if figures["findings"]:
        return 1
    if not options.logs:
        shutil.rmtree(directory)
    return 0


if __name__ == "__main__":
    sys.exit(main())

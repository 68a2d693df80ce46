"""Runs the chosen rows, and prints each line of the table as it is measured."""

import argparse
import ast
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path

import django

from tests.benchmarks import report
from tests.benchmarks.bench import SETTINGS, Bench
from tests.support.servers import Postgres, Redis

HEADLINE = ("inline", "burst", "latency", "replay", "ephemeral")
ROWS = (
    *HEADLINE,
    "cost",
    "million",
    "sizes",
    "memory",
    "network",
    "sqlite",
    "commands",
    "streams",
    "check",
    "orphans",
    "spread",
    "fairness",
)


def describe(name):
    """Read without importing, so that a row that can't be imported stops no other."""
    return ast.get_docstring(ast.parse((Path(__file__).parent / "rows" / f"{name}.py").read_text()))


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks",
        description="Prints a Markdown table. The exit status is 1 if a row broke or, without --quick, missed a must.",
        epilog="rows:\n" + "\n".join(f"  {name:10} {describe(name)}" for name in ROWS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", help=f"by default all; 'headline' is {', '.join(HEADLINE)}")
    parser.add_argument("--quick", action="store_true", help="small sizes, which show only that the rows run")
    parser.add_argument("--profile", type=Path, metavar="DIRECTORY", help="write cProfile files of flowx's callers")
    arguments = parser.parse_args()
    chosen = [row for name in arguments.rows or ROWS for row in (HEADLINE if name == "headline" else [name])]
    if unknown := [name for name in chosen if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}. The rows are {', '.join(ROWS)}.")
    arguments.rows = list(dict.fromkeys(chosen))
    return arguments


def run_row(bench, name):
    """Whether it ran to its end, and whether every must held."""
    began, held = time.monotonic(), True
    try:
        with bench.row(name):
            for line in import_module(f"tests.benchmarks.rows.{name}").measure(bench):
                print(line, flush=True)
                held &= line.holds is not False
    except Exception as error:
        traceback.print_exc()
        print(report.Line(f"`{name}`", f"broke with {type(error).__name__}", holds=False), flush=True)
        return False, False
    print(f"({name} took {time.monotonic() - began:.0f} s)", file=sys.stderr)
    return True, held


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS
    django.setup()
    arguments = parse_arguments()
    if arguments.profile:
        arguments.profile.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    directory = Path(tempfile.mkdtemp(prefix="flowx-bench-"))
    with Postgres(shared_buffers="512MB", max_wal_size="4GB") as postgres, Redis() as redis:
        bench = Bench(postgres, redis, directory, quick=arguments.quick, profiles=arguments.profile)
        print(report.machine(bench))
        if arguments.quick or arguments.profile:
            print("- With `--quick` or `--profile`, these figures are not results.")
        print(f"\n{report.HEADER}", flush=True)
        ran, held = zip(*[run_row(bench, name) for name in arguments.rows], strict=True)
    if all(ran):
        shutil.rmtree(directory)
    else:
        print(f"The logs are in {directory}", file=sys.stderr)
    return 0 if arguments.quick and all(ran) else int(not all(held))

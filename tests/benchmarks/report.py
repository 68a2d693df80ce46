"""The lines of the Markdown table, and what they were measured on."""

import os
import platform
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import psutil

HEADER = "| Work | flowx-django | Compared with | Ratio | Must | Aim | Holds |\n|---|---|---|---|---|---|---|"
PACKAGES = ("flowx-django", "Django", "celery", "psycopg", "absurd-sdk", "dbos")


@dataclass
class Line:
    work: str
    figure: str
    compared_with: str = ""
    ratio: str = ""
    must: str = ""
    aim: str = ""
    holds: bool | None = None  # None where there is no target

    def __str__(self):
        verdict = {True: "yes", False: "**no**", None: ""}[self.holds]
        return (
            f"| {' | '.join([self.work, self.figure, self.compared_with, self.ratio, self.must, self.aim, verdict])} |"
        )


def duration(seconds):
    seconds = float(f"{seconds:.3g}")
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:g} {unit}"


def rate(seconds_each):
    return f"{1 / seconds_each:,.0f} flows/s"


def against_peers(work, seconds, show=duration):
    """`seconds` is by engine. A Celery chain keeps no journal, so it is shown but is no peer."""
    others = dict(seconds)
    ours = others.pop("flowx")
    ratio = min(others["Absurd"], others["DBOS"]) / ours
    listed = ", ".join(f"{name} {show(figure)}" for name, figure in others.items())
    return Line(work, show(ours), listed, f"{ratio:.2f}x as fast", "2x", "3x", ratio >= 2)


def against(work, seconds, name, baseline, must=None, aim=None, show=duration):
    """`must` and `aim` are the most that it may take, in multiples of the baseline."""
    ratio = seconds / baseline
    line = Line(work, show(seconds), f"{name}: {show(baseline)}", f"{ratio:.2f}x the time")
    if must:
        line.must, line.aim, line.holds = f"within {must}x", f"{aim}x", ratio <= must
    return line


def machine(bench):
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    postgres = {
        name: bench.server.value(f"SHOW {name}").split()[0]
        for name in ("server_version", "fsync", "synchronous_commit", "shared_buffers")
    }
    return (
        f"- Hardware: {os.cpu_count()} cores ({model[1] if model else platform.machine()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}. Servers and workers share it.\n"
        f"- Servers, on loopback: PostgreSQL {postgres.pop('server_version')} "
        f"({', '.join(f'`{name}={value}`' for name, value in postgres.items())}), "
        f"Redis {bench.redis.client.info()['redis_version']}.\n"
        f"- Python {platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in PACKAGES)}."
    )

"""Builds the benchmark's own environment, with the peers in it, and runs the benchmark there."""

import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
ENVIRONMENT = ROOT / ".venv-bench"
PYTHON = ENVIRONMENT / "bin" / "python"
PACKAGES = ["--editable", ".[demo]", "absurd-sdk", "absurdctl", "dbos", "psutil", "pytest"]


def build_environment():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = repr([PACKAGES, project["dependencies"], project["optional-dependencies"]["demo"]])
    installed = ENVIRONMENT / "installed.txt"
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing the peers into {ENVIRONMENT.name}", file=sys.stderr)
        venv.create(ENVIRONMENT, with_pip=True, symlinks=True)
        install = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *PACKAGES]
        subprocess.run(install, cwd=ROOT, check=True, stdout=sys.stderr)
        installed.write_text(wanted)


if Path(sys.prefix).resolve() == ENVIRONMENT.resolve():
    from tests.benchmarks.runner import main

    sys.exit(main())
build_environment()
os.chdir(ROOT)
os.execv(PYTHON, [PYTHON, "-m", "tests.benchmarks", *sys.argv[1:]])

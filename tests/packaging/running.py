import os
import subprocess
import sys

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


def outside_the_checkout():
    """Environment variables with nothing that leads back to this project."""
    hidden = ("DJANGO_SETTINGS_MODULE", "PYTHONPATH", "MYPYPATH", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if name not in hidden} | {"PYTHONUNBUFFERED": "1"}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=outside_the_checkout(), capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout

import os
import sqlite3
import subprocess
import sys

import pytest
from django.core import checks
from django.db import connections

from flowx_django.checks import check_deployment, check_project

SEVERAL_PROCESSES = {"transaction_mode": "IMMEDIATE", "init_command": "PRAGMA journal_mode=WAL"}


def codes(check=check_project):
    return [message.id.removeprefix("flowx.") for message in check()]


@pytest.fixture
def database(monkeypatch):
    """Makes the journal's database look like SQLite, or another, with these settings."""

    def configure(vendor="sqlite", **settings):
        journal = connections["default"]
        monkeypatch.setattr(journal, "vendor", vendor)
        monkeypatch.setattr(journal, "settings_dict", journal.settings_dict | settings)

    return configure


def test_the_example_project_is_clean(tmp_path):
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "example_project.settings", "EXAMPLE_DATA_DIR": str(tmp_path)}
    command = [sys.executable, "manage.py", "check", "--deploy", "--tag", "flowx", "--fail-level", "WARNING"]
    assert "no issues (0 silenced)" in subprocess.check_output(command, env=env, text=True)


def test_a_new_project_passes_and_is_warned_only_when_deploying(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}

    def run(*arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    run("-m", "django", "startproject", "fresh", ".")
    with (tmp_path / "fresh" / "settings.py").open("a") as settings:
        settings.write('INSTALLED_APPS += ["flowx_django"]\n')
    assert "no issues" in run("manage.py", "check")
    deploying = run("manage.py", "check", "--deploy", "--tag", "flowx")
    assert "flowx.W1107" in deploying
    assert "flowx.W1108" in deploying


def test_the_checks_are_registered(project):
    project.load("@flow(profile='streaming')\ndef body(): ...")
    # Operations are classes, and those that other tests have declared can't be forgotten.
    found = [message.id for message in checks.run_checks(tags=["flowx"]) if "20" not in message.id]
    assert found == ["flowx.W1028"]


@pytest.mark.parametrize(
    ("flowx", "expected"),
    [
        ({"LEASE_SECOND": 1}, ["E1101"]),
        ({"LEASE_SECONDS": -1}, ["E1101"]),
        ([], ["E1101"]),
        ({"CONTEXT": ["no.such.hook", "undotted", ".relative"]}, ["E1102"] * 3),
        ({"SERVICES": {"decimal.Decimal": "decimal.Missing"}}, ["E1102"]),
        ({"SERVICES": {"decimal.Missing": "decimal.Decimal"}}, ["E1102"]),
        ({"LEASE_SECONDS": "5", "SERVICES": {"decimal.Decimal": "decimal.Decimal"}}, []),
    ],
)
def test_the_flowx_setting(settings, flowx, expected):
    settings.FLOWX = flowx
    assert codes() == expected


def test_use_tz(settings):
    settings.USE_TZ = False
    assert codes() == ["E1103"]


def test_silencing_w1012_everywhere_is_reported(settings):
    settings.SILENCED_SYSTEM_CHECKS = ["flowx.W1028"]
    assert codes() == []
    settings.SILENCED_SYSTEM_CHECKS = ["flowx.W1012"]
    assert codes() == ["W1062"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"vendor": "mysql"}, ["E1104"]),
        ({"vendor": "unknown", "ENGINE": "django.db.backends.dummy"}, []),
        ({"TIME_ZONE": "Asia/Tokyo"}, ["E1106"]),
        ({"TIME_ZONE": "UTC"}, []),
        ({"vendor": "postgresql", "TIME_ZONE": "Asia/Tokyo"}, []),
    ],
)
def test_the_journals_database(database, given, expected):
    database(**given)
    assert codes() == expected


def test_a_journal_apart_from_the_default_database(monkeypatch):
    monkeypatch.setattr(connections["default"], "alias", "journal")
    assert codes() == ["W1109"]


def test_an_old_sqlite(database, monkeypatch):
    database()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert codes() == ["E1105"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["W1107", "W1108"]),
        (
            {"transaction_mode": "DEFERRED", "init_command": "pragma foreign_keys=on; pragma journal_mode = wal"},
            ["W1107"],
        ),
        ({"transaction_mode": "immediate"}, ["W1108"]),
        (SEVERAL_PROCESSES, []),
    ],
)
def test_sqlite_options_matter_with_a_broker_or_when_deploying(database, monkeypatch, options, expected):
    database(OPTIONS=options)
    assert (codes(), codes(check_deployment)) == ([], expected)
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    assert (codes(), codes(check_deployment)) == (expected, [])

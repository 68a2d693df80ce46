"""The settings that the engine depends on. No check here opens a connection."""

import re
import sqlite3
from collections.abc import Iterator

from django.conf import settings
from django.core.checks import CheckMessage
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, connections, router
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils.module_loading import import_string

from flowx_django.checks.findings import message
from flowx_django.conf import config
from flowx_django.models import FlowInstance
from flowx_django.tasks.hints import broker_url, celery_app

OLDEST_SQLITE = (3, 35)  # the first with RETURNING


def check_project() -> Iterator[CheckMessage]:
    yield from _flowx_setting()
    yield from _database(_journal())
    if not settings.USE_TZ:
        text = "USE_TZ is off, so the admin, the API and the command line can't show an instance's times."
        yield message("E1103", text, "Set USE_TZ = True.", "settings.USE_TZ")
    if "flowx.W1012" in settings.SILENCED_SYSTEM_CHECKS:
        yield message(
            "W1062",
            "flowx.W1012 is silenced for the whole project, so nothing will say when a new flow can lose its undos.",
            'Remove it, and give each flow that accepts the loss its reason: suppress={"W1012": "why"}.',
            "settings.SILENCED_SYSTEM_CHECKS",
        )
    if broker_url(celery_app()):
        yield from _several_processes(_journal())


def check_deployment() -> Iterator[CheckMessage]:
    if not broker_url(celery_app()):  # with a broker, the ordinary check has said it
        yield from _several_processes(_journal())


def _journal() -> BaseDatabaseWrapper:
    return connections[router.db_for_write(FlowInstance)]


def _place(journal: BaseDatabaseWrapper) -> str:
    return f"settings.DATABASES[{journal.alias!r}]"


def _flowx_setting() -> Iterator[CheckMessage]:
    try:
        given = config()
    except ImproperlyConfigured as error:
        yield message("E1101", str(error), "No flow can run until it is corrected or removed.", "settings.FLOWX")
        return
    for name, paths in (("CONTEXT", given.context), ("SERVICES", [*given.services, *given.services.values()])):
        for path in dict.fromkeys(paths):
            try:
                import_string(path)
            except (ImportError, ValueError) as error:
                yield message(
                    "E1102",
                    f"{path!r} can't be imported, so whatever needs it would fail: {error}.",
                    'Give a dotted path, as in "shop.services.make_gateway".',
                    f"settings.FLOWX[{name!r}]",
                )


def _database(journal: BaseDatabaseWrapper) -> Iterator[CheckMessage]:
    if journal.settings_dict["ENGINE"] == "django.db.backends.dummy":
        return  # a project with no database can run ephemeral flows
    if journal.vendor not in ("postgresql", "sqlite"):
        yield message(
            "E1104",
            f"The journal is on {journal.display_name}. It needs PostgreSQL or SQLite, so no durable flow could start.",
            "Use one of those, or add a database router that sends the app flowx_django to one.",
            _place(journal),
        )
    if journal.alias != DEFAULT_DB_ALIAS:
        yield message(
            "W1109",
            f'The journal is not on the default database. start() joins a transaction, and a "database" step is '
            f"exactly once, only on {journal.alias!r}: what such a step writes elsewhere can stay, or be repeated.",
            'Keep the journal with the models that steps write, or make those steps "idempotent". Then silence this.',
            _place(journal),
        )
    if journal.vendor != "sqlite":
        return
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        text = f"SQLite {sqlite3.sqlite_version} has no RETURNING clause, so no worker could claim an instance."
        yield message("E1105", text, "Use a Python built with SQLite 3.35 or newer, or PostgreSQL.", _place(journal))
    if journal.settings_dict["TIME_ZONE"] not in (None, "UTC", "Etc/UTC"):
        text = "The journal's SQLite database has a TIME_ZONE, but SQLite's clock is UTC, so times would be hours out."
        yield message(
            "E1106", text, "Remove TIME_ZONE from this database. The project's own can stay.", _place(journal)
        )


def _several_processes(journal: BaseDatabaseWrapper) -> Iterator[CheckMessage]:
    if journal.vendor != "sqlite":
        return
    options = journal.settings_dict["OPTIONS"]
    if str(options.get("transaction_mode")).upper() not in ("IMMEDIATE", "EXCLUSIVE"):
        yield message(
            "W1107",
            "SQLite's transactions are deferred. With a worker in another process, one that reads and then writes "
            'fails at once with "database is locked".',
            'Add "transaction_mode": "IMMEDIATE" to its OPTIONS.',
            _place(journal),
        )
    if not re.search(r"journal_mode\s*[=(]\s*['\"]?wal", options.get("init_command", ""), re.IGNORECASE):
        yield message(
            "W1108",
            "SQLite is not set to write-ahead logging. Readers and the writer then wait for each other, which can cost "
            "a worker its lease.",
            'Add "init_command": "PRAGMA journal_mode=WAL" to its OPTIONS.',
            _place(journal),
        )

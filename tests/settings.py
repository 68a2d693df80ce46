"""The example project's settings, on a database of this process's own and with no broker."""

import json
import os
import tempfile
from pathlib import Path

from example_project.database import database_from_environment
from example_project.settings import *  # noqa: F403
from example_project.settings import INSTALLED_APPS

_NAME = f"flowx_test_{os.getpid()}"
_FILE = Path(tempfile.gettempdir()) / f"{_NAME}.sqlite3"

DATABASES = {"default": database_from_environment(_FILE)}
DATABASES["default"]["TEST"] = {"NAME": str(_FILE) if "sqlite" in DATABASES["default"]["ENGINE"] else _NAME}

INSTALLED_APPS = [*INSTALLED_APPS, "drf_spectacular", "tests.testapp", "tests.processes"]
ROOT_URLCONF = "tests.urls"
DEBUG = False
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
REST_FRAMEWORK = {"DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema"}
CELERY_BROKER_URL = ""
PROVIDER_LEDGER = str(_FILE.with_suffix(".provider.sqlite3"))

# How a test configures the processes that it starts: see tests.support.cluster.
globals().update(json.loads(os.environ.get("TEST_SETTINGS", "{}")))

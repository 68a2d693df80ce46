"""An ordinary project with DEBUG off. It has no FLOWX setting and tunes neither Celery nor its connections."""

import os

from example_project.settings import *  # noqa: F403
from example_project.settings import INSTALLED_APPS

INSTALLED_APPS = [
    *(app for app in INSTALLED_APPS if not app.startswith("example_project")),
    *os.environ.get("BENCH_APPS", "tests.benchmarks.app").split(),
]
DEBUG = False
ALLOWED_HOSTS = ["testserver"]
ROOT_URLCONF = "tests.benchmarks.app.urls"
CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL", "")

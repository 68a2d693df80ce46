"""Settings for trying the example on your own machine. They are not fit for a public site."""

import os
from pathlib import Path

from example_project.database import database_from_environment

DATA_DIR = Path(os.environ.get("EXAMPLE_DATA_DIR") or Path(__file__).parent.parent / ".demo").resolve()
DATA_DIR.mkdir(parents=True, exist_ok=True)

DATABASES = {"default": database_from_environment(DATA_DIR / "shop.sqlite3")}
CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL") or f"folder://{DATA_DIR / 'broker'}"
PROVIDER_LEDGER = str(DATA_DIR / "provider.sqlite3")

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
    "flowx_django",
    "example_project.shop",
    "example_project.fulfilment",
    "example_project.booking",
]

MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]

DEBUG = True
SECRET_KEY = "django-insecure-example-only"
ROOT_URLCONF = "example_project.urls"
STATIC_URL = "static/"
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

FLOWX = {"SERVICES": {"example_project.booking.box_office.BoxOffice": "example_project.booking.box_office.BoxOffice"}}

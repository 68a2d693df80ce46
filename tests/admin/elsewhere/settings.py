from example_project.settings import *  # noqa: F403
from example_project.settings import DATA_DIR, INSTALLED_APPS

DATABASES = {
    alias: {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / f"{alias}.sqlite3", "ATOMIC_REQUESTS": True}
    for alias in ("default", "journal")
}
DATABASE_ROUTERS = ["tests.admin.elsewhere.router.Router"]
INSTALLED_APPS = [app for app in INSTALLED_APPS if not app.startswith("example_project")] + ["tests.admin.elsewhere"]
AUTH_USER_MODEL = "elsewhere.Operator"
MIGRATION_MODULES = dict.fromkeys(["admin", "auth", "contenttypes"])
ROOT_URLCONF = "tests.admin.elsewhere.urls"
ALLOWED_HOSTS = ["testserver"]
CELERY_BROKER_URL = ""

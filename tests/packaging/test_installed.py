"""The package as users get it, with its dependencies from the package index."""

import re
import shutil
import zipfile
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from tests.packaging.running import outside_the_checkout, run
from tests.support.process import Process
from tests.support.servers import HOST, Postgres, free_port

pytestmark = pytest.mark.postgres

HERE = Path(__file__).parent

SETTINGS = """
INSTALLED_APPS += ["flowx_django", "shop"]
DATABASES = {{"default": {{
    "ENGINE": "django.db.backends.postgresql", "USER": "postgres", "NAME": "postgres", "HOST": {host!r}, "PORT": {port},
}}}}
CELERY_BROKER_URL = {broker!r}
"""

# The usual set-up of Celery in Django, with nothing for flowx.
CELERY = """
import os
from celery import Celery
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "mysite.settings")
app = Celery("mysite")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
"""

PLACE_AN_ORDER = """
from contextlib import suppress
from django.contrib.auth.models import User
from django.test import Client
from flowx_django import FlowFailed
from shop.flows import place_order
from shop.models import Order

instance = place_order.options(key="order-7").start(Order.objects.create(total="19.90"))
with suppress(FlowFailed):
    instance.result(timeout=60)
browser = Client()
browser.force_login(User.objects.create_superuser("operator"))
print(instance.pk, instance.state, Order.objects.get().reserved, browser.cookies["sessionid"].value)
"""


@pytest.fixture(params=["wheel", "git"])
def python(request, install, wheel, repository):
    return install(wheel.as_uri() if request.param == "wheel" else f"git+file://localhost{repository}")


@pytest.fixture
def project(python, tmp_path, redis_server):
    with Postgres(fsync="off") as postgres:
        run(python, "-m", "django", "startproject", "mysite", ".", cwd=tmp_path)
        shutil.copytree(HERE / "shop", tmp_path / "shop")
        with (tmp_path / "mysite/settings.py").open("a") as settings:
            settings.write(SETTINGS.format(host=HOST, port=postgres.port, broker=redis_server.url))
        (tmp_path / "mysite/celery.py").write_text(CELERY)
        (tmp_path / "mysite/__init__.py").write_text("from .celery import app as celery_app\n")
        yield tmp_path


@pytest.fixture
def launch(python, project):
    launched = []

    def launch(*arguments):
        log = project / f"process-{len(launched)}.log"
        launched.append(Process([python, *arguments], log, cwd=project, env=outside_the_checkout()))
        return launched[-1]

    yield launch
    for process in launched:
        process.kill()
        print(process.log)


def test_a_new_project_runs_a_saga_and_serves_the_admin(python, project, launch):
    def manage(*arguments):
        return run(python, "manage.py", *arguments, cwd=project)

    def get(path):
        request = Request(f"http://{HOST}:{port}{path}", headers={"Cookie": f"sessionid={session}"})
        with build_opener(ProxyHandler({})).open(request) as response:
            return response.read().decode()

    assert "flowx_django" not in manage("makemigrations", "shop", "flowx_django")
    manage("migrate")
    port = free_port()
    worker = launch("-m", "celery", "--app", "mysite", "worker", "--concurrency", "1")
    server = launch("manage.py", "runserver", "--noreload", f"{HOST}:{port}")

    instance_id, state, reserved, session = manage("shell", "--no-imports", "-c", PLACE_AN_ORDER).split()
    assert (state, reserved) == ("compensated", "False")
    assert re.findall("gateway: (.*)", worker.log) == ["charged 19.90", "refunded the charge of 19.90"]

    server.wait_for_log("Quit the server")
    assert "identified no issues" in server.log
    assert "order-7" in get("/admin/flowx_django/flowinstance/")
    page = get(f"/admin/flowx_django/flowinstance/{instance_id}/change/")
    assert "release_stock" in page
    assets = re.findall(r'"(/static/flowx_django/[^"]+)"', page)
    assert assets
    assert all(map(get, assets))


def test_the_wheel_holds_every_file_of_the_package_and_nothing_else(wheel, repository):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = (path for path in (repository / "flowx_django").rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert packed == {path.relative_to(repository).as_posix() for path in files}


def test_a_users_type_checker_sees_the_real_signatures(install, wheel, tmp_path):
    python = install(wheel.as_uri(), "mypy", "django-stubs")
    shutil.copy(HERE / "typed_usage.py", tmp_path)
    assert run(python, "-m", "mypy", "--strict", "typed_usage.py", cwd=tmp_path).startswith("Success")

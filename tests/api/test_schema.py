import json
from io import StringIO

import pytest
from django.core.management import call_command
from drf_spectacular.drainage import reset_generator_stats
from drf_spectacular.settings import patched_settings
from jsonschema import Draft202012Validator

from tests.cli.operations import CARD


def generate(version):
    output = StringIO()
    reset_generator_stats()
    with patched_settings({"OAS_VERSION": version}):
        arguments = ("--urlconf", "tests.api.urls", "--format", "openapi-json", "--validate", "--fail-on-warn")
        call_command("spectacular", *arguments, stdout=output)
    return json.loads(output.getvalue())


@pytest.mark.parametrize("version", ["3.0.3", "3.1.0"])
def test_the_schema_is_valid_and_has_no_warnings(version):
    schema = generate(version)
    assert len(schema["paths"]) == 12
    assert all(name.startswith("Flowx") for name in schema["components"]["schemas"])
    start = schema["paths"]["/api/instances/"]["post"]
    assert [parameter["name"] for parameter in start["parameters"]] == ["Idempotency-Key"]
    assert "Location" in start["responses"]["202"]["headers"]


@pytest.mark.parametrize("permissions", [[], ["view_payloads"]])
def test_real_answers_match_the_schema(client_with, ops, permissions):
    schema, client = generate("3.1.0"), client_with("view_flowinstance", "cancel_flowinstance", *permissions)
    for component in schema["components"]["schemas"].values():
        component["additionalProperties"] = False

    def check(method, path, **parameters):
        response = getattr(client, method)(path.format(**parameters))
        described = schema["paths"][path][method]["responses"][str(response.status_code)]
        body = described["content"]["application/json"]["schema"] | {"components": schema["components"]}
        Draft202012Validator(body).validate(response.json())

    waiting, parent = ops.approval.run(), ops.fan.run(1)
    waiting.signal("approved", [1])
    for instance in (waiting, parent, parent.children.get(), ops.in_doubt(), ops.refund_failed(), ops.pay.run(CARD)):
        check("get", "/api/instances/{id}/", id=instance.id)
        check("get", "/api/instances/{id}/journal/", id=instance.id)
        check("post", "/api/instances/{id}/cancel/", id=instance.id)
    check("get", "/api/instances/")
    check("post", "/api/instances/")


PROJECT = """
import sys
sys.modules["drf_spectacular"] = None
import django
from django.conf import settings
settings.INSTALLED_APPS.remove("drf_spectacular")
django.setup()
from django.contrib.auth.models import User
from rest_framework.test import APIClient
client = APIClient()
print("anonymous", client.get("/api/instances/").status_code)
client.force_authenticate(User(is_superuser=True))
print("root", client.get("/api/instances/").text)
"""


def test_it_works_without_drf_spectacular_and_whatever_the_projects_defaults(cluster):
    defaults = {
        "DEFAULT_PERMISSION_CLASSES": [],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.StaticHTMLRenderer"],
        "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.NamespaceVersioning",
        "ALLOWED_VERSIONS": ["v1"],
    }
    settings = {"REST_FRAMEWORK": defaults, "ROOT_URLCONF": "tests.api.urls", "ALLOWED_HOSTS": ["testserver"]}
    process = cluster.python("-c", PROJECT, settings=settings)
    assert process.wait() == 0
    assert "anonymous 403" in process.log
    assert 'root {"next":null,"results":[]}' in process.log

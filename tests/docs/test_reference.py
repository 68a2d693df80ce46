"""The reference keeps up with the code."""

import ast
import re

import pytest

import flowx_django
from flowx_django import commands
from flowx_django.conf import Config
from flowx_django.definitions.flows import FlowOptions
from flowx_django.definitions.steps import StepOptions
from tests.docs.pages import ROOT

EXPORTS = {name: getattr(flowx_django, name) for name in flowx_django.__all__}
EXCEPTIONS = [name for name, value in EXPORTS.items() if isinstance(value, type) and issubclass(value, BaseException)]


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("steps.md", StepOptions.__annotations__),
        ("flows.md", FlowOptions.__annotations__),
        ("reference.md", [*flowx_django.State, *EXCEPTIONS]),
        ("commands.md", [*commands.CommitDisposition, *commands.RecoveryStatus, *commands.Compensation]),
        ("commands.md", list(commands.FailureSource)),
    ],
)
def test_every_name_is_described(page, names):
    assert [name for name in names if f"`{name}`" not in text_of(page)] == []


def test_the_settings_table_has_the_real_defaults():
    rows = re.findall(r"^\| `([A-Z_]+)` \| `(.+?)` \|", text_of("reference.md"), re.MULTILINE)
    defaults = {name.upper(): getattr(Config(), name) for name in Config.__struct_fields__}
    assert {name: ast.literal_eval(default) for name, default in rows} == defaults

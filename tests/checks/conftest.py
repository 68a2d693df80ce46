import importlib
import re
import sys
import textwrap

import pytest

from flowx_django.checks import check_flows
from flowx_django.definitions import registry

PRELUDE = """\
from flowx_django import *
from example_project.shop.models import Order, Product

class Declined(Exception): ...
@step(effect="idempotent")
def undo(): ...
@step(compensate_with=undo)
def hold(*args): ...
@step(fails_on=Declined)
def act(*args): ...
"""


class Project:
    """Modules in a package of their own, whose flows and steps are the only ones registered."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, source):
        (self.folder / f"{name}.py").write_text(textwrap.dedent(source))
        importlib.invalidate_caches()

    def load(self, source):
        self.write("flows", PRELUDE + textwrap.dedent(source))
        return importlib.import_module("checked.flows")

    def messages(self, source):
        self.load(source)
        return check_flows()

    def assert_marked(self, source):
        """The checks report the lines that end in a comment with their codes, and nothing else."""
        reported = sorted((message.obj.rpartition("/")[2], message.id) for message in self.messages(source))
        marked = sorted(
            (f"{path.name}:{number}", f"flowx.{code}")
            for path in self.folder.glob("*.py")
            for number, line in enumerate(path.read_text().splitlines(), 1)
            for code in re.findall(r"[EW]\d{4}", line.partition("  # ")[2])
        )
        assert reported == marked


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "checked").mkdir()
    (tmp_path / "checked" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with registry.isolated():
        registry.steps.clear()
        registry.flows.clear()
        yield Project(tmp_path / "checked")
    for name in [name for name in sys.modules if name.partition(".")[0] == "checked"]:
        del sys.modules[name]

import json
from io import StringIO

import pytest
from django.core.management import call_command

from tests.cli.operations import ops, order

__all__ = ["ops", "order"]


class Cli:
    """Runs `manage.py flowx` here. `printed` keeps the output of a command that raised."""

    def __call__(self, *arguments):
        output = StringIO()
        try:
            call_command("flowx", *map(str, arguments), stdout=output)
        finally:
            self.printed = output.getvalue()
        return self.printed

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))


@pytest.fixture
def cli(db):
    return Cli()

"""flowx-django, on its default settings."""

import django

django.setup()

from flowx_django import State  # noqa: E402
from flowx_django.models import FlowInstance  # noqa: E402
from tests.benchmarks.app.flows import saga  # noqa: E402
from tests.benchmarks.engines import observer  # noqa: E402
from tests.benchmarks.instances import any_unfinished  # noqa: E402
from tests.benchmarks.work import UNDONE  # noqa: E402


def start(work):
    return saga.start(*work).id


def run(work):
    return saga.run(*work).id


def is_busy():
    return any_unfinished(observer())


def outcomes(handles):
    ended = FlowInstance.objects.filter(pk__in=handles).values_list("state", "returned")
    return [
        {State.COMPENSATED: UNDONE, State.COMPLETED: returned and int(returned)}.get(state) for state, returned in ended
    ]

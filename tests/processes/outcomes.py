from flowx_django import repair
from flowx_django.states import ENDED, NEEDS_PERSON
from flowx_django.worker.scan import run_due
from tests.support.waiting import wait_until

BY = {"by": "tester", "reason": "checked"}


def describe(instance):
    return f"{instance.state} ({instance.reason}); {', '.join(map(str, instance.journal))}"


def reaches(instance, *states, working=False):
    """Wait for one of these states. With `working`, this process is a worker too meanwhile."""

    def reached():
        instance.refresh_from_db()
        return instance.state in states

    (work_until if working else wait_until)(reached, describe=lambda: describe(instance))


def settles(instance, *, working=False):
    """The state in which the instance ends or needs a person."""
    reaches(instance, *ENDED, *NEEDS_PERSON, working=working)
    return instance.state


def kinds(instance):
    return [entry.kind for entry in instance.journal]


def resolve(instance, verdict):
    repair.resolve(instance, verdict, **BY)


def work_until(condition, describe=None):
    """Be a worker in this process until the condition holds."""

    def holds():
        run_due()
        return condition()

    wait_until(holds, describe=describe)

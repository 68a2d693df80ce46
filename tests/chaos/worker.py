"""The example's Celery app, with a place for a trap on each side of every step and every journal write."""

from uuid import UUID

from celery.signals import worker_init
from django.conf import settings

from example_project.celery import app
from example_project.providers import payments
from flowx_django import Step, current_step
from tests.chaos import sabotage
from tests.chaos.traps import WRITE, Traps

__all__ = ["app"]

payments.SLOW_SECONDS = 0.3  # long enough for a cancel to arrive during the charge


@worker_init.connect
def _instrument(**kwargs):
    from flowx_django.store.writer import Writer  # needs the apps to be loaded

    traps = Traps(settings.DATA_DIR)

    def between_traps(method, locate):
        def trapped(self, *arguments):
            place, instance_id = locate(self)
            traps.pass_by(f"before-{place}", instance_id)
            result = method(self, *arguments)
            traps.pass_by(f"after-{place}", instance_id)
            return result

        return trapped

    Step.invoke = between_traps(Step.invoke, lambda step: (step.name, current_step().instance_id))
    Writer.send = between_traps(Writer.send, lambda writer: (WRITE, UUID(writer.row.id)))
    sabotage.apply_to_worker()

from importlib import import_module

from django.apps import AppConfig
from django.conf import settings


class ProcessesConfig(AppConfig):
    name = "tests.processes"

    def ready(self):
        # Only a process that a test has started has these settings so early.
        if hasattr(settings, "TEST_GATES"):
            from flowx_django import Step
            from tests.processes.watching import watched_invoke

            Step.invoke = watched_invoke
        for module in getattr(settings, "TEST_IMPORTS", ()):
            import_module(module)

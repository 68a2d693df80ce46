from importlib import import_module

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from flowx_django.definitions import registry


class FlowxConfig(AppConfig):
    name = "flowx_django"
    verbose_name = _("Flows")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        # Each of these connects its receivers, checks or chores when it is imported.
        for module in ("tasks", "tracking", "streams", "retention", "commands.checks", "checks"):
            import_module(f"{self.name}.{module}")
        registry.discover()

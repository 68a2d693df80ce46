"""`Tracks(autostart=True)`: a new row starts its flow, in the transaction that creates it."""

from typing import Any

from django.db.models import Model
from django.db.models.signals import post_save
from django.dispatch import receiver

from flowx_django.definitions import registry


@receiver(post_save)
def _autostart(instance: Model, created: bool, raw: bool, **kwargs: Any) -> None:
    if not created or raw:
        return
    for name in tuple(registry.autostarted):
        flow = registry.get_flow(name) if name in registry.flows else None
        if flow and flow.tracks and flow.tracks.autostart and isinstance(instance, flow.tracks.model):
            flow.start(instance)

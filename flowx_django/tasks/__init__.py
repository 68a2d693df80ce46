"""Celery: a message is only a hint that work is due. Importing this package connects everything."""

from flowx_django.tasks import lifecycle, work

__all__ = ["lifecycle", "work"]

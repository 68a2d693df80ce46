"""The rows of streams."""

from django.db import models

from flowx_django.models.queries import PrimaryQuerySet


class StreamEvent(models.Model):
    """An event that waits for its window to close: one row for each flow that the stream starts."""

    stream = models.CharField(max_length=255)
    flow_name = models.CharField(max_length=255)
    key = models.CharField(max_length=255)
    window_start = models.DateTimeField()
    window_end = models.DateTimeField()
    closes_at = models.DateTimeField(db_index=True)
    occurred_at = models.DateTimeField()
    payload = models.TextField()

    objects = PrimaryQuerySet.as_manager()

    class Meta:
        db_table = "flowx_stream_event"
        default_permissions = ()
        indexes = [models.Index(fields=["flow_name", "key", "window_start"], name="flowx_window")]

    def __str__(self) -> str:
        return f"{self.stream} {self.key} {self.occurred_at}"

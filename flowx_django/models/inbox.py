"""The inbox's rows."""

from django.db import models
from django.db.models import Q

from flowx_django.models.queries import PrimaryQuerySet


class InboxMessage(models.Model):
    """What anyone but the lease holder has to tell an instance."""

    SIGNAL = "signal"
    ENTRY = "entry"  # a cancel, a late result, or word from a parent or child, as a journal entry

    instance = models.ForeignKey("flowx_django.FlowInstance", models.CASCADE, related_name="inbox", db_index=False)
    kind = models.CharField(max_length=8)
    name = models.CharField(max_length=255, default="")
    key = models.CharField(max_length=255, null=True)
    payload = models.TextField()
    delivered = models.BooleanField(default=False)  # the instance has been woken for it
    consumed = models.BooleanField(default=False)
    created_at = models.DateTimeField()

    objects = PrimaryQuerySet.as_manager()

    class Meta:
        db_table = "flowx_inbox"
        default_permissions = ()
        indexes = [
            models.Index(fields=["instance", "kind"], name="flowx_unconsumed", condition=Q(consumed=False)),
            models.Index(fields=["id"], name="flowx_undelivered", condition=Q(delivered=False)),
        ]
        constraints = [models.UniqueConstraint(fields=["instance", "kind", "key"], name="flowx_message_once")]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}".rstrip()

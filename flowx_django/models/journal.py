"""The journal's rows."""

from functools import cached_property
from typing import TYPE_CHECKING

from django.db import models
from django.utils.translation import gettext_lazy as _

from flowx_django.ledger import Entry
from flowx_django.ledger.entries import load_entries
from flowx_django.models.queries import PrimaryQuerySet

if TYPE_CHECKING:
    from flowx_django.models.instances import FlowInstance


class JournalEntry(models.Model):
    """One fact about an instance. Rows are only ever appended, and the unique sequence is the fence."""

    # Each append looks its instance up, once, which costs less than a constraint's check of every row.
    instance = models.ForeignKey(
        "flowx_django.FlowInstance", models.CASCADE, related_name="entries", db_index=False, db_constraint=False
    )
    sequence = models.IntegerField()
    kind = models.CharField(max_length=24)
    position = models.IntegerField(null=True)
    undo = models.BooleanField(default=False)
    name = models.CharField(max_length=255, default="")
    token = models.CharField(max_length=32)  # the claim that wrote it
    data = models.TextField()
    created_at = models.DateTimeField()

    objects = PrimaryQuerySet.as_manager()

    class Meta:
        db_table = "flowx_journal"
        verbose_name = _("journal entry")
        verbose_name_plural = _("journal entries")
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["instance", "sequence"], name="flowx_fence")]

    def __str__(self) -> str:
        return f"{self.sequence} {self.kind} {self.name}".rstrip()

    @classmethod
    def unsaved(cls, instance: "FlowInstance", sequence: int, entry: Entry, name: str) -> "JournalEntry":
        row = cls(
            instance=instance, sequence=sequence, kind=entry.kind, position=entry.position, undo=entry.undo, name=name
        )
        row.entry = entry
        return row

    @cached_property
    def entry(self) -> Entry:
        return load_entries([self.data])[0]

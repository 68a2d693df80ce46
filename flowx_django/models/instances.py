"""One run of a flow."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic

import msgspec
from asgiref.sync import sync_to_async
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from flowx_django.codec.failures import Failure
from flowx_django.ledger import Entry, Ledger
from flowx_django.ledger.entries import load_entries
from flowx_django.ledger.recovery import Recovery, summarize
from flowx_django.ledger.redaction import Redactor
from flowx_django.models.journal import JournalEntry
from flowx_django.models.queries import LEASED, UNLEASED, FlowInstanceQuerySet
from flowx_django.states import ENDED, NEEDS_PERSON, State

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    from flowx_django.definitions.inputs import Duration

    R = TypeVar("R", default=Any)

    class Returns(Generic[R]): ...

else:

    class Returns:
        """Lets `FlowInstance[str]` be written. A model can't have `Generic` as a base in a migration."""

        def __class_getitem__(cls, item: object) -> type:
            return cls


STATE_LABELS = {
    State.PENDING.value: _("Pending"),
    State.RUNNING.value: _("Running"),
    State.WAITING.value: _("Waiting"),
    State.COMPENSATING.value: _("Compensating"),
    State.BLOCKED.value: _("Blocked"),
    State.INDETERMINATE.value: _("Indeterminate"),
    State.COMPENSATION_FAILED.value: _("Compensation failed"),
    State.PAUSED.value: _("Paused"),
    State.COMPLETED.value: _("Completed"),
    State.FAILED.value: _("Failed"),
    State.COMPENSATED.value: _("Compensated"),
    State.CANCELLED.value: _("Cancelled"),
    State.TERMINATED.value: _("Terminated"),
}


class FlowInstance(Returns["R"], models.Model):
    """One run of a flow."""

    id = models.UUIDField(primary_key=True, editable=False)
    flow_name = models.CharField(_("flow"), max_length=255)
    version = models.IntegerField(_("version"), default=1)
    profile = models.CharField(_("profile"), max_length=16, default="durable")
    key = models.CharField(_("key"), max_length=255, null=True)
    owner = models.CharField(_("owner"), max_length=255, default="", db_default="")
    queue = models.CharField(_("queue"), max_length=255, default="", db_default="")  # empty for the default queue
    state = models.CharField(_("state"), max_length=24, choices=STATE_LABELS, default=State.PENDING.value)
    reason = models.TextField(_("reason"), default="", db_default="")  # why it is in this state; holds no secrets

    arguments = models.TextField(default="{}")
    returned = models.TextField(null=True)
    error = models.TextField(null=True)
    context = models.TextField(null=True)
    sensitive = models.TextField(default="", db_default="")  # the flow's marked names, one a line

    # When a worker should next take it or, while one holds it, when the lease runs out.
    due_at = models.DateTimeField(_("due"), null=True)
    was_due_at = models.DateTimeField(null=True)
    start_at = models.DateTimeField(null=True)
    deadline_at = models.DateTimeField(_("deadline"), null=True)
    lease_token = models.CharField(max_length=32, null=True)
    lease_owner = models.CharField(_("lease holder"), max_length=255, null=True)
    claims = models.IntegerField(default=0, db_default=0)  # since a holder last let go in good order
    wakes = models.IntegerField(default=0, db_default=0)
    sequence = models.IntegerField(default=0, db_default=0)  # the journal's length at the last release or heartbeat
    needs_code = models.BooleanField(default=True, db_default=True)  # the body may still be replayed
    step_name = models.CharField(max_length=255, default="", db_default="")
    step_since = models.DateTimeField(null=True)

    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="children", db_index=False, db_constraint=False
    )
    root = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="descendants", db_index=False, db_constraint=False
    )
    position = models.IntegerField(null=True)  # in the parent's body
    awaited = models.BooleanField(default=False, db_default=False)
    turn = models.IntegerField(null=True)  # set while it waits for a sibling to end
    relay = models.CharField(max_length=16, null=True)  # whether its end starts the next sibling
    owes_undo = models.BooleanField(default=False, db_default=False)

    lock = models.CharField(_("lock"), max_length=255, null=True)
    holds_lock = models.BooleanField(default=False, db_default=False)
    tracked_model = models.CharField(max_length=255, null=True)
    tracked_pk = models.CharField(max_length=255, null=True)

    created_at = models.DateTimeField(_("created"))
    updated_at = models.DateTimeField(_("updated"))
    ended_at = models.DateTimeField(_("ended"), null=True)  # the first end: a late result can reopen an instance

    objects = FlowInstanceQuerySet.as_manager()

    # An ephemeral instance is never saved, so it carries what it has.
    memory: "Remembered | None" = None

    class Meta:
        db_table = "flowx_instance"
        base_manager_name = "objects"
        verbose_name = _("flow instance")
        verbose_name_plural = _("flow instances")
        default_permissions = ("view",)
        permissions = [
            ("view_payloads", "Can see the arguments, results and errors of flow instances"),
            ("repair_flowinstance", "Can repair flow instances"),
            ("start_flowinstance", "Can start flow instances"),
            ("signal_flowinstance", "Can signal flow instances"),
            ("cancel_flowinstance", "Can cancel flow instances"),
        ]
        indexes = [
            models.Index(fields=["queue", "due_at"], name="flowx_due", condition=UNLEASED & Q(due_at__isnull=False)),
            models.Index(fields=["due_at"], name="flowx_leased", condition=LEASED),
            models.Index(fields=["created_at"], name="flowx_created"),
            models.Index(fields=["state", "created_at"], name="flowx_state"),
            models.Index(fields=["flow_name", "created_at"], name="flowx_flow"),
            models.Index(fields=["owner", "created_at"], name="flowx_owner", condition=~Q(owner="")),
            models.Index(fields=["ended_at"], name="flowx_ended", condition=Q(ended_at__isnull=False)),
            models.Index(fields=["parent", "position"], name="flowx_children", condition=Q(parent__isnull=False)),
            models.Index(fields=["parent", "turn"], name="flowx_awaited", condition=Q(awaited=True)),
            models.Index(fields=["root"], name="flowx_tree", condition=Q(root__isnull=False)),
            models.Index(
                fields=["lock", "created_at"],
                name="flowx_lock_line",
                condition=Q(lock__isnull=False, ended_at__isnull=True),
            ),
            models.Index(
                fields=["tracked_pk", "tracked_model"], name="flowx_tracked", condition=Q(tracked_pk__isnull=False)
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["key", "flow_name"], name="flowx_one_per_key", condition=Q(key__isnull=False)
            ),
            models.UniqueConstraint(fields=["lock"], name="flowx_one_per_lock", condition=Q(holds_lock=True)),
            models.UniqueConstraint(
                fields=["tracked_pk", "tracked_model"],
                name="flowx_one_per_row",
                condition=Q(tracked_pk__isnull=False, ended_at__isnull=True),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.flow_name} {self.key or self.id}"

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        if self.memory is None:
            super().refresh_from_db(*args, **kwargs)

    @property
    def revision(self) -> str:
        """Changes whenever the instance does. A repair names the revision that its caller saw."""
        return f"{self.state}.{self.sequence}"

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED

    @property
    def journal(self) -> Sequence["JournalEntry"]:
        if self.memory:
            return [JournalEntry.unsaved(self, number, *line) for number, line in enumerate(self.memory.lines, 1)]
        return list(self.entries.order_by("sequence"))

    def ledger(self) -> Ledger:
        if self.memory:
            return self.memory.ledger
        return Ledger(load_entries(self.entries.order_by("sequence").values_list("data", flat=True)))

    @property
    def recovery(self) -> Recovery:
        return summarize(self.ledger())

    @property
    def failure(self) -> Failure | None:
        """The original failure, once the instance has ended on it or stopped while unwinding."""
        if self.memory:
            return self.memory.ledger.failure
        return msgspec.json.decode(self.error, type=Failure) if self.error else None

    def stored_arguments(self) -> dict[str, msgspec.Raw]:
        return msgspec.json.decode(self.arguments, type=dict[str, msgspec.Raw])

    def redactor(self, ledger: Ledger) -> Redactor:
        """What every payload and message of this instance goes through before a person sees it."""
        redactor = Redactor(self.sensitive.splitlines())
        redactor.learn_ledger(ledger)
        redactor.learn(self.stored_arguments())
        return redactor

    def held_by(self) -> "FlowInstance | None":
        """The instance that this one waits for: its lock's holder, or a child, first one that needs a person."""
        instances = FlowInstance.objects.without_payloads()
        if self.lock and not self.holds_lock and self.ended_at is None:
            return instances.filter(lock=self.lock, holds_lock=True).first()
        children = instances.filter(parent=self).order_by("position")
        return children.filter(state__in=NEEDS_PERSON).first() or children.filter(awaited=True, turn=None).first()

    def result(self, timeout: "Duration | None" = 0) -> "R":
        """Read afresh, and return the value or raise `FlowFailed`, `FlowCancelled` or `FlowNotFinished`."""
        from flowx_django import client

        value: R = client.result(self, timeout)
        return value

    def signal(self, name: str, payload: object = None, *, key: str | int | None = None) -> None:
        """Send a signal, in the caller's transaction. A second one with the same `key` is dropped."""
        from flowx_django import client

        client.signal(self, name, payload, key)

    def cancel(self, *, by: str = "", reason: str = "") -> bool:
        """Ask the flow to stop and unwind, in the caller's transaction. False if it had already ended."""
        from flowx_django import client

        return client.cancel(self, by, reason)

    async def aresult(self, timeout: "Duration | None" = 0) -> "R":
        from flowx_django import client

        value: R = await client.aresult(self, timeout)
        return value

    async def asignal(self, name: str, payload: object = None, *, key: str | int | None = None) -> None:
        await sync_to_async(self.signal)(name, payload, key=key)

    async def acancel(self, *, by: str = "", reason: str = "") -> bool:
        return await sync_to_async(self.cancel)(by=by, reason=reason)


class Remembered(msgspec.Struct):
    ledger: Ledger
    lines: list[tuple[Entry, str]]
    returned: Any

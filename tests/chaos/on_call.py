"""The operator, who settles what needs a person from the providers' ledger and through `flowx_django.repair`."""

import time
from collections import Counter
from contextlib import suppress
from functools import partial

from example_project.providers import ledger
from flowx_django import Happened, NotHappened, RepairRefused, State, repair
from flowx_django.models import FlowInstance
from flowx_django.repair import Subject

EFFECTS = {"charge": "charge", "refund": "refund", "ship": "parcel"}
RECALL = "recall"  # of a parcel that was sent twice
CRASH_LOOP = "workers in a row died"
MOST_REPAIRS = 10  # of one instance, after which it is left for the audit to find


class Operator:
    """Unless `hasty`, rules that a step didn't happen only once no frozen worker could still make it happen."""

    def __init__(self, sagas_by_instance, books, workers, hasty):
        self.sagas, self.books, self.workers, self.hasty = sagas_by_instance, books, workers, hasty
        self._repairs = Counter()
        self._first_seen = {}

    def look(self):
        for instance in FlowInstance.objects.filter(state__in=[State.INDETERMINATE, State.BLOCKED]):
            if self._repairs[instance.id] < MOST_REPAIRS and (action := self._decide(instance)):
                with suppress(RepairRefused):  # It has moved on, and is looked at again.
                    action(by="operator", reason="Checked against the provider's ledger.")
                    self._repairs[instance.id] += 1

    def _decide(self, instance):
        if instance.state == State.BLOCKED:
            return partial(repair.retry, instance) if CRASH_LOOP in instance.reason else None
        asked, purchase = repair.question(instance, instance.ledger()), self.sagas.get(instance.id)
        if asked is None or purchase is None or asked.name not in EFFECTS:
            return None
        seen = self._first_seen.setdefault((instance.id, instance.revision), time.monotonic())
        may_yet_happen = self.workers.may_act_on(seen)
        self.books.catch_up()
        effects = self.books.of(purchase, EFFECTS[asked.name])
        if asked.subject is Subject.LATE_RESULT:
            verdict = self._weigh_late_result(purchase, asked, effects)
        elif effects:
            verdict = Happened(effects[-1].id if asked.takes_result else None)
        elif may_yet_happen and not self.hasty:
            return None
        else:
            verdict = NotHappened()
        return partial(repair.resolve, instance, verdict)

    def _weigh_late_result(self, purchase, asked, effects):
        """Whether the effect that it reports still stands, and isn't one that the flow already knows of."""
        if not asked.dispute.stray:
            return Happened(None) if effects else NotHappened()
        unknown = effects[asked.record.forward.succeeded :]
        if asked.name != "ship":
            return Happened(None) if unknown else NotHappened()
        for parcel in unknown if self.hasty else ():
            ledger.record(RECALL, purchase.reference, key=parcel.id)
        return NotHappened()

"""What must be true after a run. It is worked out from the plan, the providers' ledger and the shop's own tables."""

import json
from collections import Counter, defaultdict
from typing import NamedTuple

from django.db.models import Q

from example_project.fulfilment import models as fulfilment
from example_project.shop.models import Product
from flowx_django.ledger import Ledger
from flowx_django.ledger.entries import load_entries
from flowx_django.ledger.recovery import summarize
from flowx_django.models import FlowInstance, InboxMessage, JournalEntry
from flowx_django.states import ENDED
from tests.chaos.on_call import RECALL
from tests.chaos.scenarios import SOLD_OUT, STAGES, STOCK, Fulfilment, Purchase

# For each story, the states that it may end in, and the providers' entries that may go with each.
DELIVERED = {"completed": [["charge", "parcel"]]}
REFUNDED = ["charge", "refund"]
ENDINGS = {
    "ordinary": DELIVERED,
    "carrier times out": DELIVERED,
    "declined": {"compensated": [[]]},
    "unserved": {"compensated": [REFUNDED]},
    "sold out": {"failed": [[]]},
    "cancelled at once": DELIVERED | {"cancelled": [[], REFUNDED]},
    "cancelled once charged": DELIVERED | {"cancelled": [REFUNDED]},
}
# The instance's state and the order's status.
FULFILMENT_ENDINGS = {
    "accepted": ("completed", "shipped"),
    "refused": ("compensated", "rejected"),
    "failed": ("compensated", "rejected"),
    "cancelled": ("cancelled", "cancelled"),
}
STAGE_MODELS = (fulfilment.PaymentAuth, fulfilment.Reservation, fulfilment.Pick, fulfilment.Shipment)


class Finding(NamedTuple):
    kind: str
    detail: str
    instance_id: object = None


def audit(sagas, books):
    books.catch_up()
    roots = {instance.key: instance for instance in FlowInstance.objects.filter(parent=None)}
    present = [(saga, roots[saga.key]) for saga in sagas if saga.key in roots]
    purchases = [pair for pair in present if isinstance(pair[0], Purchase)]
    unasked = books.by_reference.keys() - {purchase.reference for purchase, _ in purchases}
    return [
        *(Finding("orphaned effect", f"{name} has no instance") for name in unasked if books.by_reference[name]),
        *(Finding("lost", f"{saga} has no instance") for saga in sagas if saga.key not in roots),
        *(finding for purchase, instance in purchases for finding in _effects(purchase, instance, books)),
        *_stock(purchases),
        *_fulfilments([pair for pair in present if isinstance(pair[0], Fulfilment)]),
        *_journals(),
        *_stranded(),
    ]


def unfinished():
    return FlowInstance.objects.filter(~Q(state__in=ENDED) | Q(due_at__isnull=False) | Q(lease_owner__isnull=False))


def _effects(purchase, instance, books):
    entries = books.by_reference[purchase.reference]
    recalled = {entry.key for entry in books.of(purchase, RECALL)}
    entries = [entry for entry in entries if entry.kind != RECALL and entry.id not in recalled]
    kinds, endings = [entry.kind for entry in entries], ENDINGS[purchase.story]
    amounts = {"charge": purchase.total, "refund": -purchase.total, "parcel": 0}
    detail = f"{purchase} is {instance.state}, and the providers have {kinds}"
    if len(kinds) > len(set(kinds)):
        yield Finding("duplicated effect", detail, instance.id)
    elif not instance.has_ended:
        return
    elif kinds not in endings.get(instance.state, []):
        orphaned = instance.state != "completed" and kinds not in ([], REFUNDED)
        yield Finding("orphaned effect" if orphaned else "misreported", detail, instance.id)
    elif any(entry.amount != amounts[entry.kind] for entry in entries):
        yield Finding("wrong amount", f"{purchase} has {entries}", instance.id)
    elif instance.state == "completed" and json.loads(instance.returned) != entries[-1].id:
        yield Finding("misreported", f"{purchase} returned {instance.returned}, not {entries[-1].id}", instance.id)


def _stock(purchases):
    sold = Counter()
    for purchase, instance in purchases:
        sold[purchase.product] += purchase.quantity * (instance.state == "completed")
    for product in Product.objects.all():
        expected = (0 if product.pk == SOLD_OUT else STOCK) - sold[product.pk]
        if product.stock != expected:
            yield Finding("wrong stock", f"{product} has {product.stock:,}, and should have {expected:,}")


def _fulfilments(sagas):
    orders = fulfilment.Order.objects.select_related("customer").in_bulk()
    stages = defaultdict(list)
    for model in (*STAGE_MODELS, fulfilment.ReturnShipment):
        for row in model.objects.all():
            stages[row.order_id].append((model.__name__, row.status, row.undone))
    for saga, instance in sagas:
        order = orders[saga.number]
        found = (instance.state, order.status, order.customer.points, stages[saga.number])
        points = int(saga.total) if saga.story == "accepted" else 0
        expected = (*FULFILMENT_ENDINGS[saga.story], points, _expected_stages(saga))
        if instance.has_ended and found != expected:
            yield Finding("wrong fulfilment", f"{saga} left {found}, not {expected}", instance.id)


def _expected_stages(saga):
    reached = STAGE_MODELS[: STAGES.index(saga.last_stage) + 1]
    stages = [(model.__name__, "done", saga.story != "accepted") for model in reached]
    if saga.story == "refused":
        stages.append((fulfilment.ReturnShipment.__name__, "done", False))
    elif saga.story != "accepted":
        stages[-1] = (reached[-1].__name__, saga.story, False)
    return stages


def _journals():
    journals = defaultdict(list)
    for instance_id, *row in JournalEntry.objects.order_by("sequence").values_list("instance", "sequence", "data"):
        journals[instance_id].append(row)
    for instance_id, state in FlowInstance.objects.filter(state__in=ENDED).values_list("id", "state"):
        rows = journals[instance_id]
        if [sequence for sequence, _ in rows] != list(range(1, len(rows) + 1)):
            yield Finding("broken journal", "its sequence has a gap or a repeat", instance_id)
            continue
        ledger = Ledger(load_entries(data for _, data in rows))
        status = summarize(ledger).status
        if not ledger.ended or ledger.end_state() != state or status not in ("not_needed", "completed"):
            detail = f"it is {state}, its journal says {ledger.end_state()}, and its recovery is {status}"
            yield Finding("misreported", detail, instance_id)


def _stranded():
    for instance in unfinished():
        yield Finding("stranded", f"{instance} is {instance.state}. {instance.reason}", instance.id)
    # A cancel may lose its race with the end. Nothing else may go unread.
    for message in InboxMessage.objects.filter(consumed=False).exclude(name="cancel_requested"):
        yield Finding("stranded", f"the message {message} was never read", message.instance_id)

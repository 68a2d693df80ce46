"""Everyone outside the workers who starts, signals and cancels. Whatever the database cuts off is safe to repeat."""

from django.db import transaction

from example_project.fulfilment import models as fulfilment
from example_project.fulfilment.flows import fulfil
from example_project.providers import carrier, payments
from example_project.shop import models as shop
from example_project.shop.flows import place_order
from flowx_django.models import FlowInstance
from flowx_django.states import MOVING
from tests.chaos.scenarios import PRODUCTS, SOLD_OUT, STAGES, STOCK, Purchase

BATCH = 16
MOST_MOVING = 150
CARDS = {"declined": payments.DECLINED_CARD, "cancelled once charged": payments.SLOW_CARD}
ADDRESSES = {"unserved": carrier.UNSERVED_ADDRESS, "carrier times out": carrier.TIMEOUT_ADDRESS}


def stock_the_shop():
    shop.Product.objects.bulk_create(
        shop.Product(pk=pk, name=f"Product {pk}", stock=0 if pk == SOLD_OUT else STOCK) for pk in range(PRODUCTS + 1)
    )


class Customers:
    def __init__(self, sagas, books):
        self.sagas, self.books = sagas, books
        self.released = 0  # how many may be started so far
        self.started = 0
        self.by_instance = {}
        self._cancelling = {}
        self._reported = set()

    def start_some(self):
        batch = self.sagas[self.started : min(self.released, self.started + BATCH)]
        if not batch or FlowInstance.objects.filter(state__in=MOVING).count() > MOST_MOVING:
            return
        with transaction.atomic():
            instances = [_buy(saga) if isinstance(saga, Purchase) else _fulfil(saga) for saga in batch]
        self.started += len(batch)
        for saga, instance in zip(batch, instances, strict=True):
            self.by_instance[instance.id] = saga
            if isinstance(saga, Purchase) and saga.story.startswith("cancelled"):
                self._cancelling[saga] = instance

    def cancel_purchases(self):
        for purchase, instance in list(self._cancelling.items()):
            if purchase.story == "cancelled at once" or self.books.of(purchase, "charge"):
                instance.cancel(by="customer")
                del self._cancelling[purchase]

    def report_on_stages(self):
        names = [f"fulfilment.{stage}" for stage in (*STAGES, "receive_return")]
        for child in FlowInstance.objects.filter(state__in=MOVING, flow_name__in=names).without_payloads():
            if child.id not in self._reported and (saga := self.by_instance.get(child.root_id)):
                with transaction.atomic():
                    _report(saga, child)
                self._reported.add(child.id)


def _buy(purchase):
    details = {
        "product_id": purchase.product,
        "quantity": purchase.quantity,
        "total": purchase.total,
        "card": CARDS.get(purchase.story, payments.GOOD_CARD),
        "address": ADDRESSES.get(purchase.story, "1 High Street"),
    }
    order, _ = shop.Order.objects.get_or_create(details, pk=purchase.number)
    return place_order.options(key=purchase.key).start(order)


def _fulfil(saga):
    customer, _ = fulfilment.Customer.objects.get_or_create({"points": int(saga.total)}, pk=saga.number)
    order, _ = fulfilment.Order.objects.get_or_create({"customer": customer, "total": saga.total}, pk=saga.number)
    return fulfil.options(key=saga.key).start(order)


def _report(saga, child):
    story = saga.story if child.flow_name == f"fulfilment.{saga.last_stage}" else None
    if story == "cancelled":
        child.root.cancel(by="customer")
        return
    child.signal("failed" if story == "failed" else "done", key="report")
    if story in ("accepted", "refused"):
        child.root.signal(story, key="verdict")

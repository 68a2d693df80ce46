from django.db.models import F

from example_project.providers import carrier, payments
from example_project.shop.models import Order, Product
from flowx_django import RetryPolicy, StepFailed, current_step, flow, step


@step(effect="database")
def release_stock(order: Order) -> None:
    Product.objects.filter(pk=order.product_id).update(stock=F("stock") + order.quantity)


@step(effect="database", compensate_with=release_stock)
def reserve_stock(order: Order) -> None:
    available = Product.objects.filter(pk=order.product_id, stock__gte=order.quantity)
    if not available.update(stock=F("stock") - order.quantity):
        raise StepFailed(f"{order.product} is out of stock.")


@step(effect="idempotent")
def refund(result: str) -> None:
    payments.refund(result, key=current_step().idempotency_key)


@step(effect="idempotent", compensate_with=refund, fails_on=payments.CardDeclined, retry=RetryPolicy(attempts=5))
def charge(order: Order) -> str:
    return payments.charge(order.reference, order.total, card=order.card, key=current_step().idempotency_key)


@step(fails_on=carrier.AddressNotServed)
def ship(order: Order) -> str:
    return carrier.book_parcel(order.reference, order.address)


@flow("order.place", owner="orders", api=True)
def place_order(order: Order) -> str:
    reserve_stock(order)
    charge(order)
    return ship(order)

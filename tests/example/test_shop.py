from decimal import Decimal

import pytest

from example_project.providers import ledger, payments
from example_project.shop.flows import place_order
from example_project.shop.models import Order, Product


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("details", "state", "message"),
    [({"card": payments.DECLINED_CARD}, "compensated", "declined"), ({"quantity": 3}, "failed", "out of stock")],
)
def test_a_refused_order_costs_no_stock_and_no_money(details, state, message):
    product = Product.objects.create(name="Teapot", stock=2)
    instance = place_order.run(Order.objects.create(product=product, total=40, address="1 High Street", **details))
    assert instance.state == state
    assert message in instance.reason
    assert (Product.objects.get().stock, ledger.entries()) == (2, [])


def test_the_provider_honours_a_key_and_refuses_it_for_another_request():
    first = payments.charge("order-1", Decimal("40.00"), key="a")
    assert payments.charge("order-1", Decimal("40.00"), key="a") == first
    with pytest.raises(ledger.KeyReused):
        payments.charge("order-1", Decimal("41.00"), key="a")
    payments.charge("order-1", Decimal("40.00"), key="b")
    assert payments.balance("order-1") == 80

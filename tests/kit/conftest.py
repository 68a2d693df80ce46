import pytest

from example_project.shop.models import Order, Product
from flowx_django.definitions import registry


@pytest.fixture(autouse=True)
def _own_definitions():
    with registry.isolated():
        yield


@pytest.fixture
def order(db):
    product = Product.objects.create(name="Lamp", stock=5)
    return Order.objects.create(product=product, quantity=2, total="40.00", address="1 High Street")

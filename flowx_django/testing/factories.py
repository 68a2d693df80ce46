"""factory-boy factories for instances in each state. The engine writes their journals, so repairs work on them."""

from decimal import Decimal
from typing import Any
from uuid import uuid4

from flowx_django.models import FlowInstance
from flowx_django.states import State
from flowx_django.testing import samples

try:
    from factory.declarations import Sequence
    from factory.django import DjangoModelFactory
except ImportError as error:
    raise ImportError('These factories need factory-boy: pip install "flowx-django[factories]".') from error


class FlowInstanceFactory(DjangoModelFactory[FlowInstance]):
    """`reference` and `amount` are the sample flow's arguments. Any other field is written over the finished row."""

    class Meta:
        model = FlowInstance

    state = State.COMPLETED
    reference = Sequence(lambda number: f"A-{1001 + number}")  # type: ignore[no-untyped-call]
    amount = Decimal("40.00")

    @classmethod
    def _create(
        cls, model_class: type[FlowInstance], state: str, reference: str, amount: Decimal, **fields: Any
    ) -> FlowInstance:
        model_class(**fields)  # refuses an unknown field before anything is stored
        instance = samples.instance_in(state, reference, Decimal(str(amount)))
        model_class.objects.filter(pk=instance.pk).update(**fields)
        stored: FlowInstance = model_class.objects.get(pk=instance.pk)
        return stored

    @classmethod
    def _build(cls, model_class: type[FlowInstance], reference: str, amount: Decimal, **fields: Any) -> FlowInstance:
        """Unsaved, and so with no journal."""
        return model_class(**{"id": uuid4(), "flow_name": samples.order.name} | fields)

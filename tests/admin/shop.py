"""A shop whose providers can be made to misbehave, and the incidents that follow."""

import threading
from dataclasses import dataclass
from decimal import Decimal

from flowx_django import RetryPolicy, StepFailed, flow, step, wait_for
from flowx_django.definitions import registry
from flowx_django.worker.scan import run_due

CARD = "4242424242424242"
MARKUP = "<img src=x onerror=\"document.title='owned'\"><script>alert(1)</script>"


@dataclass
class Receipt:
    id: str
    amount: Decimal


class Shop:
    def __init__(self):
        self.calls = []
        self.faults = {}  # by step: an exception to raise, or something to call
        self.hanging, self.unhang = threading.Event(), threading.Event()
        self.deploy()

    def act(self, name, *facts):
        self.calls.append((name, *facts))
        fault = self.faults.get(name)
        if isinstance(fault, Exception):
            raise fault.with_traceback(None)
        if fault:
            fault()

    def ran(self, name):
        return [call[1:] for call in self.calls if call[0] == name]

    def remove_code(self):
        registry.steps.clear()
        registry.flows.clear()

    def deploy(self, broken=False, without_flow=False):
        self.remove_code()

        @step(name="release_stock", effect="database")
        def release_stock(order: str) -> None:
            self.act("release_stock", order)

        @step(name="reserve_stock", effect="database", compensate_with=release_stock)
        def reserve_stock(order: str) -> None:
            self.act("reserve_stock", order)

        @step(name="score_risk", effect="read_only")
        def score_risk(order: str) -> int:
            self.act("score_risk", order)
            return 12

        @step(name="refund", effect="idempotent", retry=RetryPolicy(3, delay=0))
        def refund(result: Receipt) -> None:
            self.act("refund", result)

        @step(name="charge", compensate_with=refund, sensitive="card")
        def charge(order: str, amount: Decimal, card: str) -> Receipt:
            self.act("charge", order)
            return Receipt(f"ch_{order}", amount)

        @step(name="ship")
        def ship(order: str) -> None:
            self.act("ship", order)

        def place(order: str, amount: Decimal, card: str, approval: bool = False) -> str:
            if not broken:
                reserve_stock(order)
            score_risk(order)
            receipt = charge(order, amount, card)
            if approval:
                wait_for("approved")
            ship(order)
            return receipt.id

        if not without_flow:
            self.place = flow("order.place", owner="payments", sensitive="card")(place)

    def order(self, number, *, start=False, approval=False, **faults):
        self.faults = faults
        keyed = self.place.options(key=f"order-{number}")
        return (keyed.start if start else keyed.run)(str(number), Decimal("149.00"), CARD, approval)

    def charge_in_doubt(self, number=1042, message="The gateway did not answer"):
        instance = self.order(number, charge=TimeoutError(message))
        self.faults = {}
        return instance

    def ship_in_doubt(self, number=1043):
        instance = self.order(number, ship=TimeoutError("The carrier did not answer"))
        self.faults = {}
        return instance

    def refund_failing(self, number=1038):
        return self.order(
            number,
            ship=StepFailed("No carrier serves this address"),
            refund=StepFailed("The merchant account is frozen"),
        )

    def blocked_by_deploy(self, number=1051):
        instance = self.order(number, approval=True)
        self.deploy(broken=True)
        instance.signal("approved")
        run_due()
        instance.refresh_from_db()
        return instance

    def hang_once(self):
        if not self.hanging.is_set():
            self.hanging.set()
            self.unhang.wait()

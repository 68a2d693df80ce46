"""The sagas of a run, each with what its customer and the shop's partners will do."""

import random
from dataclasses import dataclass
from decimal import Decimal

PRODUCTS = 200
SOLD_OUT = 0  # the one product with no stock
STOCK = 1_000_000

PURCHASES = {
    "ordinary": 56,
    "declined": 8,
    "unserved": 22,
    "sold out": 2,
    "carrier times out": 1,
    "cancelled at once": 4,
    "cancelled once charged": 7,
}
FULFILMENTS = {"accepted": 2, "refused": 3, "failed": 3, "cancelled": 2}
FULFILMENT_SHARE = 0.1
STAGES = ("authorize", "reserve", "pick", "dispatch")


@dataclass(frozen=True)
class Saga:
    number: int  # the primary key of its order
    story: str
    total: Decimal

    @property
    def key(self):
        return f"saga-{self.number}"


@dataclass(frozen=True)
class Purchase(Saga):
    product: int
    quantity: int

    @property
    def reference(self):
        return f"order-{self.number}"


@dataclass(frozen=True)
class Fulfilment(Saga):
    last_stage: str  # the one that fails or is cancelled, if any does


def plan(count, seed):
    rng = random.Random(seed)

    def saga(number):
        total = Decimal(rng.randrange(100, 50_000)) / 100
        stories = FULFILMENTS if rng.random() < FULFILMENT_SHARE else PURCHASES
        [story] = rng.choices(list(stories), stories.values())
        if stories is FULFILMENTS:
            stops_early = story in ("failed", "cancelled")
            return Fulfilment(number, story, total, rng.choice(STAGES) if stops_early else STAGES[-1])
        product = SOLD_OUT if story == "sold out" else rng.randint(1, PRODUCTS)
        return Purchase(number, story, total, product, rng.randint(1, 5))

    return [saga(number) for number in range(1, count + 1)]

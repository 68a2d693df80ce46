"""A payment provider that honours idempotency keys. As in a real one's test mode, the card picks the behaviour."""

import time
from decimal import Decimal

from example_project.providers import ledger

GOOD_CARD = "good"
DECLINED_CARD = "declined"
SLOW_CARD = "slow"  # The money is taken at once, and the first answer comes SLOW_SECONDS later.
SLOW_SECONDS = 30


class CardDeclined(Exception):
    pass


def charge(reference: str, amount: Decimal, *, key: str, card: str = GOOD_CARD) -> str:
    if card == DECLINED_CARD:
        raise CardDeclined("The card was declined.")
    entry, is_new = ledger.record("charge", reference, amount, key=key)
    if is_new and card == SLOW_CARD:
        time.sleep(SLOW_SECONDS)
    return entry.id


def refund(charge_id: str, *, key: str) -> str:
    charged = ledger.get(charge_id)
    entry, _ = ledger.record("refund", charged.reference, -charged.amount, key=key)
    return entry.id


def balance(reference: str) -> Decimal:
    """What the customer has paid, less refunds."""
    return sum((entry.amount for entry in ledger.entries(reference)), Decimal(0))

"""A stand-in for a box office's API. Everything is named by the booking's reference, so it can be reversed blind."""

from decimal import Decimal

from example_project.providers import ledger, payments


class BoxOffice:
    def hold(self, reference: str) -> None:
        ledger.record("hold", reference, Decimal(0), key=f"{reference}:hold")

    def release(self, reference: str) -> None:
        ledger.record("release", reference, Decimal(0), key=f"{reference}:release")

    def charge(self, reference: str, amount: Decimal, card: str) -> None:
        payments.charge(reference, amount, key=f"{reference}:charge", card=card)

    def refund(self, reference: str) -> None:
        for entry in ledger.entries(reference):
            if entry.kind == "charge":
                payments.refund(entry.id, key=f"{reference}:refund")

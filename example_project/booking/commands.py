"""Booking a seat. If someone else commits it first, the unique constraint refuses ours and all is reversed."""

import re
import uuid
from dataclasses import dataclass
from decimal import Decimal

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from example_project.booking.box_office import BoxOffice
from example_project.booking.models import Booking
from example_project.providers.payments import CardDeclined
from flowx_django import StepFailed
from flowx_django.commands import Command, CommandOperation, CommandOperations, Save

PRICE = Decimal("35.00")


@dataclass(frozen=True)
class HoldSeat(CommandOperation):
    reference: str

    def execute(self, box_office: BoxOffice) -> None:
        box_office.hold(self.reference)

    def compensate(self, box_office: BoxOffice) -> None:
        box_office.release(self.reference)


@dataclass(frozen=True)
class ChargeCard(CommandOperation):
    reference: str
    amount: Decimal
    card: str

    sensitive = ("card",)

    def execute(self, box_office: BoxOffice) -> None:
        try:
            box_office.charge(self.reference, self.amount, self.card)
        except CardDeclined as declined:
            raise StepFailed("The card was declined.") from declined

    def compensate(self, box_office: BoxOffice) -> None:
        box_office.refund(self.reference)


@dataclass(frozen=True)
class BookSeat(Command):
    customer: User
    show: str
    seat: str
    card: str

    def authorize(self, user) -> bool:
        return user == self.customer and user.is_active

    def validate(self) -> None:
        if not re.fullmatch(r"[A-Z][1-9][0-9]?", self.seat):
            raise ValidationError({"seat": "A seat is a row and a number, as in C12."})

    def handle(self):
        reference = f"booking-{uuid.uuid4().hex}"
        return (
            {"reference": reference},
            CommandOperations(HoldSeat(reference), ChargeCard(reference, PRICE, self.card)),
            Save(Booking(reference=reference, show=self.show, seat=self.seat, customer=self.customer)),
        )

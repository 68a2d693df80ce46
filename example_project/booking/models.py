from django.conf import settings
from django.db import models


class Booking(models.Model):
    reference = models.CharField(max_length=40)
    show = models.CharField(max_length=40)
    seat = models.CharField(max_length=8)
    customer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["show", "seat"], name="one_booking_per_seat")]

    def __str__(self):
        return f"{self.show} {self.seat}"

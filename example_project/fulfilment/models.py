from django.db import models


class Customer(models.Model):
    name = models.CharField(max_length=60)
    points = models.IntegerField(default=0)

    def __str__(self) -> str:
        return self.name


class Order(models.Model):
    class Status(models.TextChoices):
        RECEIVED = "received"
        SHIPPED = "shipped"
        REJECTED = "rejected"
        CANCELLED = "cancelled"

    customer = models.ForeignKey(Customer, models.PROTECT)
    total = models.DecimalField(max_digits=10, decimal_places=2)
    status = models.CharField(max_length=10, choices=Status, default=Status.RECEIVED)

    def __str__(self) -> str:
        return f"order {self.pk}"

    @property
    def points(self) -> int:
        return int(self.total)


class Stage(models.Model):
    """Work that someone else does for an order, and reports on."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    order = models.ForeignKey(Order, models.CASCADE)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    undone = models.BooleanField(default=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} for {self.order}"


class PaymentAuth(Stage):
    pass


class Reservation(Stage):
    pass


class Pick(Stage):
    pass


class Shipment(Stage):
    pass


class ReturnShipment(Stage):
    pass

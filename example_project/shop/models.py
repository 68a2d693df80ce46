from django.db import models

from example_project.providers import payments


class Product(models.Model):
    name = models.CharField(max_length=100)
    stock = models.PositiveIntegerField()

    def __str__(self) -> str:
        return self.name


class Order(models.Model):
    product = models.ForeignKey(Product, models.PROTECT)
    quantity = models.PositiveIntegerField(default=1)
    total = models.DecimalField(max_digits=10, decimal_places=2)
    card = models.CharField(max_length=20, default=payments.GOOD_CARD)
    address = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.reference

    @property
    def reference(self) -> str:
        """How the providers know this order."""
        return f"order-{self.pk}"

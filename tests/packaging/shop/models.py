from django.db import models


class Order(models.Model):
    total = models.DecimalField(max_digits=8, decimal_places=2)
    reserved = models.BooleanField(null=True)

    def __str__(self):
        return f"Order {self.pk}"

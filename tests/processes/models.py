from django.db import models


class Write(models.Model):
    """Left by a "database" step, so that it exists exactly if the step's transaction was committed."""

    name = models.CharField(max_length=100)
    reference = models.CharField(max_length=100)

    def __str__(self):
        return f"{self.name} for {self.reference}"

from django.db import models


class Ticket(models.Model):
    class Status(models.TextChoices):
        NEW = "new"
        WORKING = "working"
        DONE = "done"
        REJECTED = "rejected"
        DROPPED = "dropped"

    title = models.CharField(max_length=50, default="")
    code = models.CharField(max_length=50, null=True, unique=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.NEW)
    follows = models.ForeignKey("self", models.DO_NOTHING, null=True)

    def __str__(self):
        return self.title

from django.contrib import admin

from example_project.fulfilment.models import Customer, Order, Stage
from flowx_django.admin import FlowsInline

admin.site.register(Customer, list_display=["name", "points"])
admin.site.register(
    Order, list_display=["id", "customer", "total", "status"], readonly_fields=["status"], inlines=[FlowsInline]
)
admin.site.register(
    Stage.__subclasses__(),
    list_display=["order", "status", "undone"],
    readonly_fields=["status"],
    inlines=[FlowsInline],
)

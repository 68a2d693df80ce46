from django.contrib import admin

from example_project.fulfilment.models import Customer, Order, Stage

admin.site.register(Customer, list_display=["name", "points"])
admin.site.register(Order, list_display=["id", "customer", "total", "status"], readonly_fields=["status"])
admin.site.register(Stage.__subclasses__(), list_display=["order", "status", "undone"], readonly_fields=["status"])

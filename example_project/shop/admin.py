from django.contrib import admin

from example_project.shop.models import Order, Product

admin.site.register(Product, list_display=["name", "stock"])
admin.site.register(Order, list_display=["reference", "product", "quantity", "total", "card", "address"])

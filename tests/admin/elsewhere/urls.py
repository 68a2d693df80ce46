from django.contrib import admin
from django.urls import path

from flowx_django.admin import register

site = admin.AdminSite(name="ops")
register(site)
urlpatterns = [path("admin/", admin.site.urls), path("ops/", site.urls)]

"""The operator's console. It is on the default admin site; `register(site)` puts it on another."""

from django.contrib import admin

from flowx_django.admin.inline import FlowsInline
from flowx_django.admin.instances import VIEWS, FlowInstanceAdmin
from flowx_django.models import FlowInstance

__all__ = ["FlowInstanceAdmin", "FlowsInline", "register"]


def register(site: admin.AdminSite) -> None:
    site.register([FlowInstance, *VIEWS], FlowInstanceAdmin)


register(admin.site)

from importlib import import_module
from importlib.util import find_spec

from django.urls import path

from flowx_django.api import instances
from flowx_django.api.repairs import REPAIRS

if find_spec("drf_spectacular"):
    import_module("flowx_django.api.openapi")

_PARTS = {"journal": instances.Journal, "signal": instances.Signal, "cancel": instances.Cancel} | {
    name.replace("_", "-"): view for name, view in REPAIRS.items()
}

app_name = "flowx"
urlpatterns = [
    path("instances/", instances.Instances.as_view(), name="instance-list"),
    path("instances/<str:id>/", instances.Instance.as_view(), name="instance-detail"),
    *(path(f"instances/<str:id>/{part}/", view.as_view(), name=f"instance-{part}") for part, view in _PARTS.items()),
]

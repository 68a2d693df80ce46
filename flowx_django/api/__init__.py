"""The REST API: `include("flowx_django.api.urls")`."""

from django.urls import include, path

urlpatterns = [path("api/", include("flowx_django.api.urls"))]

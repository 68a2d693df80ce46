from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from example_project.booking.views import BookSeatView

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("api/flowx/", include("flowx_django.api.urls")),
    path("bookings/", BookSeatView.as_view()),
]

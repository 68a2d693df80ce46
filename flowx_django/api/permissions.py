"""Who may do what. Nobody may do anything until they are given the permission for it."""

from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.views import APIView

VIEW = "view_flowinstance"
PAYLOADS = "view_payloads"
START = "start_flowinstance"
SIGNAL = "signal_flowinstance"
CANCEL = "cancel_flowinstance"
REPAIR = "repair_flowinstance"


def may(request: Request, codename: str) -> bool:
    # An authentication class may return any object as the user, or none.
    has_perm = getattr(request.user, "has_perm", None)
    return bool(has_perm and request.user.is_authenticated and has_perm(f"flowx_django.{codename}"))


class HasFlowPermission(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        codename: str = view.permission_for(request)  # type: ignore[attr-defined]
        self.message = f"This needs the permission flowx_django.{codename}."
        return may(request, codename)

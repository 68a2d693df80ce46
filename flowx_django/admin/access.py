"""Who may do what. The three views have no permissions of their own."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

VIEW = "flowx_django.view_flowinstance"
PAYLOADS = "flowx_django.view_payloads"
REPAIR = "flowx_django.repair_flowinstance"
CANCEL = "flowx_django.cancel_flowinstance"
SIGNAL = "flowx_django.signal_flowinstance"


def may(request: HttpRequest, permission: str = VIEW) -> bool:
    return request.user.has_perm(VIEW) and request.user.has_perm(permission)


def require(request: HttpRequest, permission: str = VIEW) -> None:
    if not may(request, permission):
        raise PermissionDenied


def operator(request: HttpRequest) -> str:
    return request.user.get_username()


class ReadOnly:
    """Rows are never added, edited or deleted by hand, not even by a superuser."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may(request)

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

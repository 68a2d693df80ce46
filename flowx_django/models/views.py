"""The admin's three entries, as proxies."""

from django.utils.translation import gettext_lazy as _

from flowx_django.models.instances import FlowInstance


class StuckFlowInstance(FlowInstance):
    """The admin's entry for `stuck()`."""

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("stuck instance")
        verbose_name_plural = _("Stuck")


class CompensatingFlowInstance(FlowInstance):
    """The admin's entry for `compensating()`."""

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("compensating instance")
        verbose_name_plural = _("Compensating")


class IndeterminateFlowInstance(FlowInstance):
    """The admin's entry for `indeterminate()`."""

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("indeterminate instance")
        verbose_name_plural = _("Indeterminate")

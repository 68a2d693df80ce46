"""When no worker is running, an operator can have the web process stand in for one, briefly."""

import time

from django.contrib import messages
from django.contrib.admin import AdminSite
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.translation import gettext as _

from flowx_django import reports
from flowx_django.admin import access, pages
from flowx_django.admin.forms import ReasonForm
from flowx_django.reports.health import backlogs
from flowx_django.telemetry import logger
from flowx_django.worker.scan import run_due

SECONDS = 10  # well inside the usual request timeouts


def stand_in(request: HttpRequest, site: AdminSite) -> HttpResponse:
    access.require(request, access.REPAIR)
    queue = request.GET.get("queue", "")
    back = HttpResponseRedirect(reverse("admin:app_list", args=["flowx_django"], current_app=site.name))
    backlog = next((backlog for backlog in backlogs(reports.now()) if backlog.queue == queue), None)
    if backlog is None:
        messages.info(request, _("Nothing was run: no work is overdue on that queue any more."))
        return back
    form = ReasonForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        title = _("Run due work here")
        return pages.render(request, site, "stand_in", title, backlog=backlog, seconds=SECONDS, form=form)
    logger.warning(
        "%r runs the queue %r from the admin: %r", access.operator(request), queue, form.cleaned_data["reason"]
    )
    deadline = time.monotonic() + SECONDS
    turns = run_due([queue], stopping=lambda: time.monotonic() > deadline)
    messages.success(request, _("Instances run here: %(turns)d. The queue still needs a worker.") % {"turns": turns})
    return back

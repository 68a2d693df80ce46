"""System checks. Importing this package registers them; the code behind them is imported when they run."""

from collections.abc import Sequence
from typing import Any

from django.apps import AppConfig
from django.core.checks import CheckMessage, register

TAG = "flowx"


@register(TAG)
def check_flows(app_configs: Sequence[AppConfig] | None = None, **kwargs: Any) -> list[CheckMessage]:
    from flowx_django.checks.flows import check_definitions

    return check_definitions(app_configs)


@register(TAG)
def check_project(**kwargs: Any) -> list[CheckMessage]:
    from flowx_django.checks import project

    return list(project.check_project())


@register(TAG, deploy=True)
def check_deployment(**kwargs: Any) -> list[CheckMessage]:
    from flowx_django.checks import project

    return list(project.check_deployment())

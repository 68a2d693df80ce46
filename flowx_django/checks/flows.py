"""Runs every check on the project's flows and steps."""

from collections.abc import Iterator, Sequence

from django.apps import AppConfig, apps
from django.core.checks import CheckMessage

from flowx_django.analysis.outline import Site, Target
from flowx_django.analysis.survey import AnyFlow, Survey
from flowx_django.checks import declarations, determinism, profiles, storage, suppressions
from flowx_django.checks.findings import Finding
from flowx_django.checks.handlers import Handlers
from flowx_django.definitions import registry


def check_definitions(app_configs: Sequence[AppConfig] | None) -> list[CheckMessage]:
    survey = Survey()
    handlers = Handlers(survey)
    findings: list[Finding] = []
    for flow in survey.flows:
        if _belongs(flow, app_configs):
            silenced, mistakes = suppressions.read(flow)
            findings += mistakes
            findings += [found for found in _check_flow(flow, survey, handlers) if found.code[1:] not in silenced]
    for step in registry.all_steps():
        if _belongs(step, app_configs):
            findings += declarations.misspelt_secrets(step)
            if step.unsafe_retry:
                findings.append(Finding("E1014", Site.of(step), *_split_hint(step.unsafe_retry_message)))
    return [finding.message() for finding in dict.fromkeys(findings)]


def _check_flow(flow: AnyFlow, survey: Survey, handlers: Handlers) -> Iterator[Finding]:
    yield from profiles.check(flow, survey)
    yield from determinism.check(flow, survey)
    yield from storage.check(flow, survey)
    yield from declarations.check(flow, survey)
    yield from handlers.check(flow)


def _belongs(definition: Target, app_configs: Sequence[AppConfig] | None) -> bool:
    module = getattr(definition.function, "__module__", None) or ""
    return app_configs is None or apps.get_containing_app_config(module) in app_configs


def _split_hint(text: str) -> tuple[str, str]:
    problem, _, fix = text.rpartition(". ")
    return f"{problem}.", fix

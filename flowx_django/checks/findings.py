"""A finding about one definition, and the Django message that it becomes."""

from dataclasses import dataclass

from django.core import checks

from flowx_django.analysis.outline import Fact, Site


@dataclass(frozen=True)
class Finding:
    code: str
    site: Site
    text: str
    hint: str

    def message(self) -> checks.CheckMessage:
        return message(self.code, self.text, self.hint, str(self.site))


def message(code: str, text: str, hint: str, place: str) -> checks.CheckMessage:
    level = checks.Error if code.startswith("E") else checks.Warning
    return level(text, hint=hint, obj=place, id=f"flowx.{code}")


def through(fact: Fact) -> str:
    """For a finding in a helper, the line of the body that leads there."""
    return "" if fact.origin == fact.site else f" (reached from {fact.origin})"

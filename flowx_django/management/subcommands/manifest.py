import json
from typing import Any

from django.core.management.base import CommandParser

from flowx_django.definitions import registry
from flowx_django.management.base import Subcommand


class Command(Subcommand):
    help = "Describe the project's flows and steps as JSON, or draw them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("flows", nargs="*", metavar="flow", help="Only these flows. By default, all.")
        parser.add_argument("--mermaid", action="store_true", help="Draw each flow as a Mermaid flowchart.")

    def handle(self, **options: Any) -> None:
        from flowx_django.analysis.manifest import manifest
        from flowx_django.analysis.mermaid import draw
        from flowx_django.analysis.survey import Survey

        survey = Survey()
        named = list(dict.fromkeys(map(registry.get_flow, options["flows"])))
        if not options["mermaid"]:
            names = {flow.name for flow in named}
            data = manifest(survey, [flow for flow in survey.flows if flow.name in names] if named else None)
            self.report(data, [json.dumps(data, indent=2)])
            return
        drawn = named or survey.flows
        charts = [{"flow": flow.name, "version": flow.version, "mermaid": draw(flow, survey)} for flow in drawn]
        # A Mermaid file holds one chart, so several are written as Markdown.
        layout = "{mermaid}" if len(charts) == 1 else "```mermaid\n{mermaid}\n```\n"
        self.report(charts, [layout.format_map(chart) for chart in charts])

"""A flow as a Mermaid flowchart."""

import re
from collections import defaultdict

from flowx_django.analysis.outline import Block, Jump, Outline, Shape, Target, Use, Wait
from flowx_django.analysis.reader.sources import excerpt
from flowx_django.analysis.survey import AnyFlow, Survey
from flowx_django.definitions.flows import Flow

# Arrows that have left a node and not arrived anywhere yet: (node, label).
Ends = list[tuple[str, str]]


def draw(flow: AnyFlow, survey: Survey) -> str:
    reading, chart = survey.reading(flow), _Chart()
    start = chart.node("([{}])", f"{flow.name} v{flow.version}", [])
    if ends := chart.sequence(reading.outline, [(start, "")]):
        chart.node("([{}])", "done", ends)
    if chart.jumps[Jump.RAISE]:
        chart.node("([{}])", "fail and unwind", chart.jumps[Jump.RAISE])
    if not reading.complete:
        chart.node(">{}]", "Some calls are known only when the flow runs, and are not drawn.", [])
    return "\n    ".join(["flowchart TD", *chart.nodes, *chart.arrows])


class _Chart:
    def __init__(self) -> None:
        self.nodes: list[str] = []
        self.arrows: list[str] = []
        self.jumps: defaultdict[Jump, Ends] = defaultdict(list)

    def node(self, shape: str, text: str, ends: Ends, arrow: str = "-->") -> str:
        name = f"n{len(self.nodes)}"
        self.nodes.append(name + shape.format(_quote(text)))
        self._connect(ends, name, arrow)
        return name

    def sequence(self, outline: Outline, ends: Ends) -> Ends:
        for item in outline:
            if isinstance(item, Jump):
                self.jumps[item] += ends
                return []
            if isinstance(item, Use):
                ends = [(self._use(item, ends), "")]
            elif isinstance(item, Wait):
                ends = [(self.node("[/{}/]", _describe(item), ends), "")]
            elif _matters(item):
                ends = self._block(item, ends)
        return ends

    def _connect(self, ends: Ends, target: str, arrow: str = "-->") -> None:
        for source, label in dict.fromkeys(ends):
            self.arrows.append(f"{source} {arrow}{f'|{_quote(label)}|' if label else ''} {target}")

    def _use(self, use: Use, ends: Ends) -> str:
        name = self._definition(use.target, ends) if use.target else self.node("({})", "on unwind", ends)
        if use.undo:
            self._definition(use.undo, [(name, "undo")], "-.->")
        return name

    def _definition(self, definition: Target, ends: Ends, arrow: str = "-->") -> str:
        return self.node("[[{}]]" if isinstance(definition, Flow) else "[{}]", definition.name, ends, arrow)

    def _block(self, block: Block, ends: Ends) -> Ends:
        first = block.branches[0][1]
        label = excerpt(block.label) if block.label else ""
        match block.shape:
            case Shape.HELPER:
                ends, jumped = self._catching(first, ends, Jump.RETURN)
                return ends + jumped[0]
            case Shape.SAGA:
                self.nodes.append(f'subgraph n{len(self.nodes)} ["saga"]')
                ends = self.sequence(first, ends)
                self.nodes.append("end")
                return ends
            case Shape.LOOP:
                head = self.node("{{{{{}}}}}", f"loop: {label}", ends)
                ends, (broken, continued) = self._catching(first, [(head, "")], Jump.BREAK, Jump.CONTINUE)
                self._connect(ends + continued, head)
                return [(head, "then"), *broken]
            case Shape.TRY if len(block.branches) == 1:
                return self.sequence(first, ends)
        label = {Shape.TRY: "try", Shape.PARALLEL: "gather"}.get(block.shape, label or "either")
        fork = self.node("{{{}}}" if block.shape is Shape.CHOICE else "({})", label, ends)
        return [end for text, outline in block.branches for end in self.sequence(outline, [(fork, text)])]

    def _catching(self, outline: Outline, ends: Ends, *jumps: Jump) -> tuple[Ends, list[Ends]]:
        """Also returns where each of these jumps was taken inside the outline."""
        outside = {jump: self.jumps.pop(jump, []) for jump in jumps}
        ends = self.sequence(outline, ends)
        inside = [self.jumps[jump] for jump in jumps]
        self.jumps.update(outside)
        return ends, inside


def _matters(item: Use | Wait | Block | Jump, ignored: frozenset[Jump] = frozenset()) -> bool:
    """Whether it makes a call, or decides whether a later one is made."""
    if not isinstance(item, Block):
        return not isinstance(item, Jump) or item not in ignored
    ignored |= {Shape.HELPER: set(Jump), Shape.LOOP: {Jump.BREAK, Jump.CONTINUE}}.get(item.shape, set())
    return any(_matters(inner, ignored) for _, outline in item.branches for inner in outline)


def _describe(wait: Wait) -> str:
    if not wait.signals:
        return "sleep"
    return f"wait for {' or '.join(name or 'a signal' for name in wait.signals)}{', with a timeout' * wait.timed}"


def _quote(text: str) -> str:
    """Mermaid reads markup even between quotes, so all but plain characters go as entities."""
    return '"' + re.sub(r"[^\w .,:()'=!?+/-]", lambda match: f"#{ord(match[0])};", text) + '"'

"""The state of one reading, and how findings are written down."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from flowx_django.analysis.outline import Block, Danger, Hazard, Outline, Reading, Shape, Site, Use
from flowx_django.analysis.reader.catalogue import Catalogue
from flowx_django.analysis.reader.scopes import Scope
from flowx_django.analysis.reader.sources import Sources, excerpt
from flowx_django.analysis.reader.values import Value


@dataclass
class Shared:
    """What the readings of one run have in common."""

    sources: Sources = field(default_factory=Sources)
    catalogue: Catalogue = field(default_factory=Catalogue)
    inert_calls: dict[object, Value] = field(default_factory=dict)  # helpers in which nothing was found, by arguments


class Recorder:
    scope: Scope

    def __init__(self, shared: Shared, body: Callable[..., object]) -> None:
        self.shared = shared
        self.body = body
        self.package = (getattr(body, "__module__", None) or "").partition(".")[0]
        self.reading = Reading()
        self.outline = self.reading.outline
        self.reachable = True
        self.origin: Site | None = None  # set inside a helper
        self.errors: set[type[BaseException]] = set()  # what the innermost `try` may raise, its steps apart
        self.findings = 0

    def is_own(self, file: str, module: str | None) -> bool:
        """The flow's own package counts even when it is installed among the libraries."""
        return not self.shared.sources.is_library(file) or (module or "").partition(".")[0] == self.package

    def place(self, node: ast.AST) -> tuple[Site, Site, bool]:
        """The fields that every fact starts with."""
        self.findings += 1
        site = self.site(node)
        return site, self.origin or site, self.reachable

    def site(self, node: ast.AST) -> Site:
        return Site(self.scope.function.__code__.co_filename, getattr(node, "lineno", 0))

    def hazard(self, danger: Danger, node: ast.AST) -> None:
        self.reading.hazards.append(Hazard(*self.place(node), danger, excerpt(node)))

    def use(self, use: Use) -> None:
        self.reading.uses.append(use)
        self.outline.append(use)

    def lose_track(self) -> None:
        self.findings += 1
        self.reading.complete = False

    def block(self, shape: Shape, label: ast.AST | None = None) -> Block:
        block = Block(shape, label)
        self.outline.append(block)
        return block

    @contextmanager
    def branch(self, block: Block, label: str = "", reachable: bool = True) -> Iterator[None]:
        outline: Outline = []
        block.branches.append((label, outline))
        around, self.outline = self.outline, outline
        with self.only_if(reachable):
            yield
        self.outline = around

    @contextmanager
    def only_if(self, reachable: bool) -> Iterator[None]:
        before = self.reachable
        self.reachable = before and reachable
        yield
        self.reachable = before

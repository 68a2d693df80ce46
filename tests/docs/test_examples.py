"""Every page's Python blocks run, top to bottom, on the real engine."""

import re
import sys
from types import ModuleType

import pytest
from django.dispatch import Signal
from django.urls import clear_url_caches

from flowx_django import signals
from flowx_django.definitions import registry
from tests.docs import examples, pages

WITH_PYTHON = [
    page
    for page in pages.PAGES
    if page != pages.TUTORIAL and any(block.language == "python" for block in pages.blocks(page))
]


class Reader:
    """Follows one page, in a project that lives in memory."""

    def __init__(self, flowx, settings):
        self.flowx, self.settings = flowx, settings
        self.modules = {}

    def follow(self, page):
        # A page may reuse the names of the example's steps, unless it imports them.
        if not re.search(r"from example_project\.\w+\.flows import", page.read_text(encoding="utf-8")):
            self.forget_code()
        for block in pages.blocks(page):
            if block.language == "python":
                self._obey(block.directive)
                self._read(block)

    def forget_code(self):
        registry.steps.clear()
        registry.flows.clear()
        for name in [name for name in self.modules if "." in name]:
            del self.modules[name], sys.modules[name]

    def _obey(self, directive):
        if directive == "deploy":
            self.forget_code()
        elif later := re.fullmatch(r"later: (\w+)=(\d+)", directive):
            self.flowx.advance(**{later[1]: int(later[2])})

    def _read(self, block):
        examples.resolve_flowx_imports(block.source, block.page)
        name = block.file.removesuffix(".py").replace("/", ".") if block.file else "shell"
        if missing := examples.lacks(block.source, vars(self.modules.get(name, ModuleType(name)))):
            assert not examples.outcomes(block.source), (
                f"{block.page}:{block.line} states an outcome, but can't run without {sorted(missing)}"
            )
            return
        namespace = vars(self._module(name))
        examples.run(block.source, block.page, namespace, after_each=self.flowx.drain)
        if name == "mysite.settings":
            for setting in filter(str.isupper, namespace):
                setattr(self.settings, setting, namespace[setting])
        elif name == "mysite.urls":
            self.settings.ROOT_URLCONF = name
            clear_url_caches()

    def _module(self, name):
        if name not in self.modules:
            module = self.modules[name] = ModuleType(name)
            # A block that quotes a real module must not replace it.
            if sys.modules.setdefault(name, module) is module and "." in name:
                package, _, last = name.rpartition(".")
                setattr(self._module(package), last, module)
        return self.modules[name]


@pytest.fixture
def reader(flowx, settings, monkeypatch):
    for signal in vars(signals).values():
        if isinstance(signal, Signal):
            monkeypatch.setattr(signal, "receivers", list(signal.receivers))
    with registry.isolated():
        reader = Reader(flowx, settings)
        yield reader
    for name, module in reader.modules.items():
        if sys.modules[name] is module:
            del sys.modules[name]


@pytest.mark.parametrize("page", WITH_PYTHON, ids=pages.title)
def test_a_page_does_what_it_says(reader, page):
    reader.follow(page)


@pytest.mark.parametrize(
    ("block", "error", "message"),
    [
        ("1 + 1  # 3", AssertionError, "page.md:2 is 2, not 3"),
        ("int('x')  # raises KeyError", AssertionError, "not KeyError"),
        ("int('1')  # raises ValueError", pytest.fail.Exception, "DID NOT RAISE"),
        ("order.total  # 40", AssertionError, r"can't run without \['order'\]"),
        ("from flowx_django import saga\nsaga(order)", ImportError, "saga"),
        ("charge(order", SyntaxError, "never closed"),
    ],
)
def test_a_wrong_example_is_caught(reader, tmp_path, block, error, message):
    page = tmp_path / "page.md"
    page.write_text(f"```python\n{block}\n```\n")
    with pytest.raises(error, match=message):
        reader.follow(page)

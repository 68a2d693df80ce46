"""The manual's pages, with their code blocks, links and anchors."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
TUTORIAL = ROOT / "docs" / "tutorial.md"


@dataclass
class Block:
    language: str
    text: str
    page: str
    line: int
    directive: str  # the HTML comment just before it

    @property
    def file(self):
        """The file that its first line names."""
        named = re.match(r"# ([\w/]+\.py)\n", self.text)
        return named and named[1]

    @property
    def source(self):
        """Padded, so that a traceback's line numbers are the page's."""
        return "\n" * self.line + self.text


def title(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    directive = ""
    for token in _tokens(page):
        if token.type == "fence":
            yield Block(token.info, token.content, str(page), token.map[0] + 1, directive)
        comment = token.type == "html_block" and re.fullmatch(r"<!--(.*)-->\s*", token.content)
        directive = comment[1].strip() if comment else ""


def links(page):
    for token in _tokens(page):
        for child in token.children or ():
            if target := child.attrGet("href") or child.attrGet("src"):
                yield target


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = _tokens(page)
    headings = [tokens[index + 1] for index, token in enumerate(tokens) if token.type == "heading_open"]
    texts = ["".join(child.content for child in heading.children) for heading in headings]
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts}


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))

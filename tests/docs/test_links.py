from urllib.parse import unquote, urlsplit

import pytest

from tests.docs import pages


def leads_somewhere(page, link):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = page.parent / unquote(url.path) if url.path else page
    return target.exists() and (not url.fragment or url.fragment in pages.anchors(target))


@pytest.mark.parametrize("page", pages.PAGES, ids=pages.title)
def test_links_and_anchors_resolve(page):
    assert [link for link in pages.links(page) if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    manual = {pages.title(page) for page in pages.PAGES} - {"README.md"}
    assert manual - set(pages.links(pages.ROOT / "README.md")) == set()

"""Relative links lead to files, and to headings in them."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, name, prose, read


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(read(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = page.parent / unquote(url.path) if url.path else page
    return target.exists() and (not url.fragment or unquote(url.fragment) in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links(page):
    text = re.sub(r"`[^`]*`", "", prose(read(page)))
    assert [link for link in re.findall(r"\]\(([^)\s]+)", text) if not resolves(page, link)] == []

"""The manual's Markdown, taken apart."""

import re
from types import SimpleNamespace

from tests.harness import ROOT

DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("README*.md"), *DOCS.glob("*.md"), *DOCS.glob("examples/*.md")])

FENCE = re.compile(r"^```(.*)\n((?s:.*?))^```$", re.MULTILINE)


def name(page):
    return str(page.relative_to(ROOT))


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(text, language):
    """Each fenced block in `language`, as the words after the language and the block's text."""
    fences = [(info.split(), body) for info, body in FENCE.findall(text)]
    return [(words[1:], body) for words, body in fences if words[:1] == [language]]


def prose(text):
    return FENCE.sub("", text)


def sections(text):
    """The text under each second-level heading."""
    parts = re.split(r"^## (.*)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def load_functions(server, page):
    """Loads the page's Lua blocks that are function libraries."""
    for _, code in blocks(read(page), "lua"):
        if code.startswith("#!lua"):
            server.call("FUNCTION", "LOAD", code)


def load_python(page):
    """Runs the page's Python blocks, and returns what they define."""
    names = {}
    for _, code in blocks(read(page), "python"):
        exec(compile(code, name(page), "exec"), names)
    return SimpleNamespace(**names)


def matches(shown, actual):
    """Whether a line of output is the one that a page shows, in which `…` stands for any text."""
    return re.fullmatch(".*".join(map(re.escape, shown.split("…"))), actual) is not None

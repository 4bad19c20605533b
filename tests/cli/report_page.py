"""Running `signin-cli report`, and reading the page that it writes."""

from collections import defaultdict
from html.parser import HTMLParser

from tests.cli.tool import ROSTER, run


class Report(HTMLParser):
    """A page's tags, and the cells of each section's table as text."""

    def __init__(self, url, *options, key=ROSTER):
        super().__init__()
        self.tags = set()
        self.attributes = set()
        self.tables = defaultdict(list)
        self.text = ""
        self._section = None
        self._cell = None
        self.html = run(url, "report", "--key", key, "--output", "-", *options).stdout
        self.feed(self.html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= dict(attrs).keys()
        if tag == "section":
            self._section = dict(attrs)["id"]
        elif tag == "tr":
            self.tables[self._section].append([])
        elif tag in ("td", "th"):
            self._cell = ""

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.tables[self._section][-1].append(" ".join(self._cell.split()))
            self._cell = None

    def handle_data(self, data):
        self.text += data
        if self._cell is not None:
            self._cell += data

"""Running `signin-cli report`, and reading the page that it writes."""

import csv
import io
from collections import defaultdict
from html.parser import HTMLParser
from urllib.parse import unquote_to_bytes

from tests.cli.tool import ROSTER, run

# The elements whose text is not read as part of the page. A chart's values are in its table too.
UNREAD = ("head", "figure")


def csv_rows(data: bytes) -> list[list[str]]:
    assert data.startswith(b"\xef\xbb\xbf"), "Excel needs the byte order mark"
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


class Report(HTMLParser):
    """A page's tags, the cells of each section's tables as they are shown, and the rows of its CSV files."""

    def __init__(self, url, *options, key=ROSTER):
        super().__init__()
        self.tags = set()
        self.attributes = set()
        self.tables = defaultdict(list)
        self.files = {}
        self.text = ""
        self._section = None
        self._cell = None
        self._is_read = True
        # What the style sheet adds to the cell: a star, and the counts below a share.
        self._added = ""
        self.html = run(url, "report", "--key", key, "--output", "-", *options).stdout
        self.feed(self.html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.add(tag)
        self.attributes |= attrs.keys()
        if tag in UNREAD:
            self._is_read = False
        elif tag == "section":
            self._section = attrs["id"]
        elif tag == "a":
            self.files[attrs["download"]] = csv_rows(unquote_to_bytes(attrs["href"].partition(",")[2]))
        elif tag == "tr":
            self.tables[self._section].append([])
        elif tag in ("td", "th"):
            self._cell = ""
            self._added = f" {attrs.get('data-users', '')} {attrs.get('data-size', '')}"
        if attrs.get("class") == "starred":
            self._added = "*" + self._added

    def handle_endtag(self, tag):
        if tag in UNREAD:
            self._is_read = True
        elif tag in ("td", "th"):
            self.tables[self._section][-1].append(" ".join((self._cell + self._added).split()))
            self._cell = None

    def handle_data(self, data):
        if self._is_read:
            self.text += data
        if self._cell is not None:
            self._cell += data

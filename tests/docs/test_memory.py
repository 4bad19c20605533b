"""The script behind the figures in docs/layouts.md still runs, and measures what it stores."""

import re

from tests.bench.memory import ID_KINDS, LAYOUTS, check_ins, measure, sign_ups
from tests.docs.pages import DOCS, read


def test_the_page_has_the_scripts_rows():
    rows = re.findall(r"^\| (.*?) \| [\d,]+ \| [\d,]+ \| [\d,]+ \|$", read(DOCS / "layouts.md"), re.MULTILINE)
    assert rows == [*(layout.name for layout in LAYOUTS), *ID_KINDS]


def test_rosters_measure_about_a_bit_a_user_and_day():
    users = 80_000
    _, reloaded = measure(check_ins(LAYOUTS[0], users, 0.001))
    assert 0.9 < reloaded / (users * 365 / 8) < 1.4


def test_an_id_map_measures_more_than_its_packed_texts():
    users = 10_000
    assert min(measure(sign_ups(ID_KINDS["ID map, UUIDs"], users))) > users * 16

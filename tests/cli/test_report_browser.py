"""The report in Chromium: its values on demand, its files, and its layout on phones and on paper."""

import re
import shutil
from datetime import timedelta
from itertools import takewhile

import pytest
from playwright.sync_api import sync_playwright

from tests.cli.report_page import Report, csv_rows
from tests.cli.tool import FIRST_DAY, ROSTER, checkins, load
from tests.harness import Server

# Without these, Chromium calls its maker's services.
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
PHONE = 390
# A4 is 21 cm wide, and a CSS inch has 96 pixels.
A4_WITHIN_MARGINS = int((21 - 2 * 1.5) / 2.54 * 96)
CHARTS = ["activity", "group-activity", "group-retention", "stickiness", "frequency", "lifecycle"]
PAIRS = [pair for pair in checkins(1, users=range(400), days=120) if not 50 <= (pair[1] - FIRST_DAY).days < 53]
GROUPS = {"test:a": b"\x55" * 50, "test:a_group_whose_name_is_much_too_long_for_a_phone": b"\xaa" * 50}
OPTIONS = ["--levels", "=1+1:1,007:20", "--to", FIRST_DAY + timedelta(115), "--split", *GROUPS, "--funnel", "buy:%F"]


@pytest.fixture(scope="module")
def reports():
    """A report with every part, in each language."""
    with Server() as server:
        load(server.url, PAIRS)
        load(server.url, PAIRS[::20], key="buy:%F")
        server.client().mset(GROUPS)
        return {language: Report(server.url, *OPTIONS, "--lang", language) for language in ("en", "zh")}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH; scripts/test installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", *OFFLINE])


@pytest.fixture
def visit(browser, reports, tmp_path):
    """Opens a report from a file. The page must ask for nothing else, and the browser must complain of nothing."""
    pages = []
    events = []

    def open_page(language="en", width=1100, **device):
        file = tmp_path / f"{language}.html"
        file.write_text(reports[language].html)
        page = browser.new_page(viewport={"width": width, "height": 800}, **device)
        page.on("request", lambda request: request.url == file.as_uri() or events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(file.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert events == []


def tips(page):
    """The text of each box of values that is showing."""
    script = "[...document.querySelectorAll('.tip')].filter(tip => tip.checkVisibility()).map(tip => tip.innerText)"
    return [" ".join(text.split()) for text in page.evaluate(script)]


def drawn_table(report, chart):
    """A chart's own table, without the heat map of the groups that may follow it."""
    return list(takewhile(lambda row: row[0] != "Group", report.tables[chart]))


def tip_for(report, chart, index):
    """What the chart must say of one row of its table."""
    headings, *rows = drawn_table(report, chart)
    name, *values = rows[index]
    title = f"Days {name}" if chart == "frequency" else name
    return " ".join(
        [title, *(f"{heading} {value}" for heading, value in zip(headings[1:], values, strict=True))]
    ).strip()


def middle_of_row(page, report, chart, index):
    """The place on the screen where a row of the table is drawn."""
    plot = page.locator(f"#{chart} svg")
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    rows = len(drawn_table(report, chart)) - 1
    return box["x"] + box["width"] * (index + 0.5) / rows, box["y"] + box["height"] / 2


def test_every_chart_gives_its_values_on_hover_and_as_a_table(visit, reports):
    page = visit()
    assert page.eval_on_selector_all("section:has(svg)", "all => all.map(section => section.id)") == CHARTS
    assert tips(page) == []
    for chart in CHARTS:
        page.mouse.move(*middle_of_row(page, reports["en"], chart, 7))
        assert tips(page) == [tip_for(reports["en"], chart, 7)]
        table = page.locator(f"#{chart} details table")
        assert not table.is_visible()
        page.click(f"#{chart} summary")
        assert table.is_visible()


def test_a_tap_gives_the_values(visit, reports):
    page = visit(width=PHONE, has_touch=True, is_mobile=True)
    for chart, index in [("lifecycle", 2), ("frequency", 20)]:
        page.touchscreen.tap(*middle_of_row(page, reports["en"], chart, index))
        assert tips(page) == [tip_for(reports["en"], chart, index)]


def test_the_keyboard_gives_the_values(visit, reports):
    page = visit()
    page.focus("#activity a")
    page.keyboard.press("Tab")
    assert tips(page) == [tip_for(reports["en"], "activity", 0)]
    page.keyboard.press("ArrowRight")
    assert tips(page) == [tip_for(reports["en"], "activity", 1)]
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.tagName") == "SUMMARY", "a chart is one stop"
    assert tips(page) == []


def test_the_marks_are_where_the_axis_puts_their_values(visit, reports):
    page = visit()
    script = """chart => {
        const lines = [...document.querySelectorAll(`#${chart} .grid div`)];
        const y = text => lines.find(line => line.innerText === text).getBoundingClientRect().top;
        const highest = lines.at(-1).innerText;
        const value = mark => (y("0") - mark.getBoundingClientRect().top) / (y("0") - y(highest)) * highest;
        return [...document.querySelectorAll(`#${chart} :is(.column, .area)`)].map(value);
    }"""
    users = [int(row[1]) for row in reports["en"].tables["frequency"][1:]]
    assert page.evaluate(script, "frequency") == pytest.approx(users, abs=0.2)
    peaks = [max(int(row[column]) for row in reports["en"].tables["activity"][1:]) for column in (3, 2, 1)]
    assert page.evaluate(script, "activity") == pytest.approx(peaks, abs=0.5)


def test_the_bands_of_a_funnel_are_as_wide_as_their_shares(visit, reports):
    widths = visit().eval_on_selector_all(".band i", "all => all.map(i => i.offsetWidth / i.parentNode.offsetWidth)")
    shares = [float(row[4]) for row in reports["en"].files["funnel.csv"][1:]]
    assert len(shares) == 6
    assert widths == pytest.approx(shares, abs=0.01)


def test_every_table_downloads(visit, reports):
    page = visit("zh")
    assert page.locator("section:has(table):not(:has(a[download]))").count() == 0
    for name in ["retention.csv", "activity.csv"]:
        with page.expect_download() as download:
            page.click(f"a[download='{name}']")
        assert download.value.suggested_filename == name
        assert csv_rows(download.value.path().read_bytes()) == reports["zh"].files[name]


def copied(page, selector):
    """The cells that a spreadsheet gets when the table is selected, copied and pasted."""
    page.eval_on_selector(selector, "table => getSelection().selectAllChildren(table)")
    page.keyboard.press("ControlOrMeta+C")
    page.evaluate("document.body.appendChild(document.createElement('textarea')).focus()")
    page.keyboard.press("ControlOrMeta+V")
    text = page.locator("textarea").last.input_value()
    return [line.split("\t") for line in text.strip("\n").split("\n")]


def test_tables_paste_with_one_value_a_cell_and_names_as_text(visit, reports):
    page = visit()
    headings, *rows = reports["en"].tables["retention"]
    shares = [
        [name.rstrip("*"), size, *(re.match(r"[\d.%]*", cell)[0] for cell in cells)] for name, size, *cells in rows
    ]
    assert copied(page, "#retention table") == [headings, *shares]
    assert [row[0] for row in copied(page, "#tiers table")] == ["'=1+1 1–19 days", "'007 20–30 days"]
    assert page.locator("#tiers .apostrophe").first.bounding_box()["width"] == 0


def test_the_dates_of_the_scrolled_cohort_table_cover_its_counts(visit):
    page = visit(width=PHONE)
    page.locator("#retention .scroll").scroll_into_view_if_needed()
    top = page.locator("#retention tbody th").first.bounding_box()
    bottom = page.locator("#retention tfoot th").bounding_box()
    # The clip is a pixel narrower than the dates, whose right edge may share a pixel with the next cell.
    dates = {**top, "width": top["width"] - 1, "height": bottom["y"] - top["y"]}
    before = page.screenshot(clip=dates)
    assert page.eval_on_selector("#retention .scroll", "table => { table.scrollLeft = 170; return table.scrollLeft }")
    assert page.screenshot(clip=dates) == before


# Each of these scripts returns the text of whatever is wrong.
OUTSIDE_ITS_CARD = """selector => [...document.querySelectorAll(selector)].filter(element => {
    const box = element.getBoundingClientRect();
    const card = element.closest("section, .headline, body").getBoundingClientRect();
    const sticksOut = box.left < card.left || box.right > Math.min(card.right, innerWidth) + 0.5;
    return element.checkVisibility() && (sticksOut || element.scrollWidth > element.clientWidth + 1);
}).map(element => element.textContent)"""
TOO_SMALL = """() => [...document.querySelectorAll("body *:not(.apostrophe)")].filter(element =>
    element.checkVisibility() && parseFloat(getComputedStyle(element).fontSize) < 12
).map(element => element.textContent)"""
CROWDED_AXES = """() => [...document.querySelectorAll(".axis")].filter(axis => {
    const labels = [...axis.children].filter(label => label.checkVisibility());
    const boxes = labels.map(label => label.getBoundingClientRect());
    return boxes.length < 2 || boxes.slice(1).some((box, index) => box.left < boxes[index].right + 2);
}).map(axis => axis.textContent)"""
LABELS = "h1, .headline b, .axis span, .grid span, .legend, .bars, .funnel, .step"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_labels_are_readable_at_every_width(visit, language):
    page = visit(language)
    for width in [340, PHONE, 600, 601, 821, 1100]:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(TOO_SMALL) == []
        assert page.evaluate(CROWDED_AXES) == []
        assert page.evaluate(OUTSIDE_ITS_CARD, LABELS) == []


def test_the_values_of_every_row_fit_on_a_phone(visit):
    page = visit(width=PHONE)
    page.add_style_tag(content=".tip { display: block }")
    off_screen = "box => box.left < 0 || box.right > innerWidth || box.width === 0"
    boxes = "[...document.querySelectorAll('.tip')].map(tip => tip.getBoundingClientRect())"
    assert page.evaluate(f"{boxes}.filter({off_screen}).length") == 0


@pytest.mark.parametrize("language", ["en", "zh"])
def test_nothing_is_cut_off_on_a4(visit, language):
    page = visit(language, width=A4_WITHIN_MARGINS)
    page.emulate_media(media="print")
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
    # The counts of a hundred million users are the widest that a table gets.
    page.eval_on_selector_all("[data-users]", "all => all.forEach(cell => cell.dataset.users = '12,345,678')")
    page.eval_on_selector_all(".headline b", "all => all.forEach(figure => figure.innerText = '100,000,000')")
    assert page.evaluate("document.documentElement.scrollWidth") == A4_WITHIN_MARGINS
    assert page.evaluate(OUTSIDE_ITS_CARD, f"{LABELS}, table, .scroll") == []
    assert page.evaluate(CROWDED_AXES) == []


def luminance(color):
    """As the Web Content Accessibility Guidelines define it, of a colour such as "rgb(1, 2, 3)"."""
    channels = [int(channel) / 255 for channel in re.findall(r"\d+", color)[:3]]
    red, green, blue = (value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


TEXT_ON_BACKGROUND = """() => [...document.querySelectorAll("body *")].filter(element =>
    [...element.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim())
).map(element => {
    let behind = element;
    while (getComputedStyle(behind).backgroundColor.startsWith("rgba")) behind = behind.parentElement;
    return getComputedStyle(element).color + " on " + getComputedStyle(behind).backgroundColor;
})"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_follows_the_system_and_its_text_stands_out(visit, scheme):
    page = visit(color_scheme=scheme)
    card = "getComputedStyle(document.querySelector('section')).backgroundColor"
    assert (luminance(page.evaluate(card)) < 0.05) == (scheme == "dark")
    for pair in set(page.evaluate(TEXT_ON_BACKGROUND)):
        darker, lighter = sorted(map(luminance, pair.split(" on ")))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
    page.emulate_media(media="print")
    assert luminance(page.evaluate(card)) == pytest.approx(1)


def test_the_chinese_page_has_no_english(visit, reports):
    page = visit("zh")
    assert page.get_attribute("html", "lang") == "zh-CN"
    attributes = page.eval_on_selector_all(
        "[aria-label], [data-size]", "all => all.map(element => element.ariaLabel ?? element.dataset.size)"
    )
    text = " ".join([page.title(), page.text_content("body"), *attributes, str(list(reports["zh"].files.values()))])
    without_keys = re.sub("|".join([ROSTER, "buy:%F", *reversed(GROUPS)]), "", text)
    assert set(re.findall(r"[A-Za-z][A-Za-z0-9-]*", without_keys)) == {"CSV", "L30", "UTC", "signin-cli"}

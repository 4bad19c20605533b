"""Files as databases and spreadsheets save them, and the ones that must be refused."""

import os
import pty
import subprocess

import pytest

from tests.cli.tool import BAD_FILE, ROSTER, bits, load, run
from tests.harness import CLI

EXPECTED = {("sign:20250131", 7), ("sign:20250220", 1200)}
PLAIN = "user,day\n7,2025-01-31\n1200,2025-02-20\n"

FILES = {
    "no final line break": PLAIN.strip(),
    "Excel UTF-8": b"\xef\xbb\xbf" + PLAIN.replace("\n", "\r\n").encode(),
    "Excel Unicode text": PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Excel in Germany": "sep=;\r\nUser ID;Date;Betrag\r\n7;31.01.2025 08:15;1,5\r\n;;\r\n1200;20.02.2025 23:59;2\r\n",
    "Excel in the US": "Date,Member ID\r\n1/31/2025 11:05 PM,7\r\n2/20/2025 12:00 AM,1200\r\n,\r\n",
    "old Mac": PLAIN.replace("\n", "\r"),
    "title": 'Check-ins, 2025\n"Exported on 2025-03-01"\n\n' + PLAIN,
    "quotes": '"id","note","user_id","created_at"\n1,"a, ""b""\nc","7","2025-01-31 10:00:00"\n2,,1200,2025-02-20\n',
    "Chinese": "用户ID,签到日期\n7,2025年1月31日\n1200,2025年2月20日\n",
    "mysql --batch": "id\tuid\tsign_time\n1\t0007\t2025-01-31 10:00:00\n2\t1200\t2025-02-20 00:00:00\n",
    "INTO OUTFILE": "7\t2025-01-31\n1200\t2025-02-20\n",
    "mysql --table": "+--+--+\n| uid | day |\n+--+--+\n|    7 | 2025-01-31 |\n| 1200 | 2025-02-20 |\n+--+--+\n",
    "COPY": "user_id,checked_in_at\n7,2025-02-01 07:59:59.123456+08\n1200,2025-02-19 19:00:00-05\n",
    "psql": " user_id |    day\n---------+------------\n       7 | 2025-01-31\n    1200 | 2025-02-20\n(2 rows)\n\n",
    "pandas": ",user,ts\n0,7.0,1738281600.5\n1,1200.0,1740009600000\n",
    "two exports joined": "\ufeffuser,day\n7,2025-01-31\n\ufeffuser,day\n1200,2025-02-20\n",
}

WITH_OPTIONS = [
    ("who,when\n7,2025-01-31\n1200,2025-02-20\n", "--user who --day WHEN"),
    ("1\t2025-01-31\t7\n2\t2025-02-20\t1200\n", "--user 3 --day 2"),
    ("user,day\n7,31/01/25\n1200,20/02/25 10:00\n", "--date-format %d/%m/%y"),
    ('note,user,day\n"a \\"b\\", c",7,2025-01-31\n"",1200,2025-02-20\n', "--quoting backslash"),
    ('user\tday\tnote\n7\t2025-01-31\t"hi\n1200\t2025-02-20\t\n', "--quoting none"),
    (FILES["Chinese"].encode("gbk"), "--encoding gbk"),
]

BAD_ROWS = [
    ("9,03/04/2025,", "could be 2025-04-03 or 2025-03-04"),
    ("1.02E+16,2025-01-31,", "a spreadsheet has turned"),
    ("9,45688,", "serial number"),
    ("9,2025-02-30,", "not a real day"),
    ("9,9999-01-01,", "after today"),
    ("9", "the day is missing"),
    ("\\N,2025-01-31,", "the user is missing"),
    ("ann,2025-01-31,", "--ids"),
    ("1,200,2025-01-31,x", "columns may be shifted"),
    ('9,2025-01-31,"never closed', "a quote opens here"),
]


@pytest.mark.parametrize("name", FILES)
def test_real_exports_need_no_options(server, tmp_path, name):
    text, file = FILES[name], tmp_path / "export.csv"
    file.write_bytes(text.encode() if isinstance(text, str) else text)
    assert "Imported 2 rows" in run(server.url, "import", file, "--key", ROSTER).stdout
    assert bits(server) == EXPECTED


@pytest.mark.parametrize(("text", "options"), WITH_OPTIONS)
def test_an_option_settles_what_is_refused_without_it(server, text, options):
    load(server.url, text, code=BAD_FILE)
    assert bits(server) == set()
    load(server.url, text, *options.split())
    assert bits(server) == EXPECTED


@pytest.mark.parametrize(("row", "cause"), BAD_ROWS)
def test_a_bad_row_is_named_by_line_and_cause(server, row, cause):
    text = f"user,day,note\r\n7,2025-01-31,\r\n\r\n{row}\r\n1200,2025-02-20,\r\n"
    error = load(server.url, text, code=BAD_FILE).stderr
    assert "line 4: " in error
    assert cause in error
    assert "Nothing was written" in error
    assert bits(server) == set()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), ("a,b,c\n1,2,3\n", "choose one with --user"), (b"PK\3\4\0\0", "save a workbook as CSV")],
)
def test_a_file_without_the_columns(server, text, cause):
    assert cause in load(server.url, text, code=BAD_FILE).stderr


def test_a_missing_file(server, tmp_path):
    assert (
        "lost.csv: No such" in run(server.url, "import", tmp_path / "lost.csv", "--key", ROSTER, code=BAD_FILE).stderr
    )


def test_a_dry_run_lists_every_problem_and_writes_nothing(server):
    assert "Checked 2 rows; nothing was written" in load(server.url, PLAIN, "--dry-run").stdout
    result = load(server.url, PLAIN + "x,2025-01-01\n9999999999,2025-01-01\n", "--dry-run", code=BAD_FILE)
    assert "line 4: the user 'x'" in result.stderr
    assert "line 5: user 9999999999 lies past bit 268435455" in result.stderr
    assert server.call("DBSIZE") == 0


def test_a_progress_bar_shows_only_on_a_terminal(server, tmp_path):
    file = tmp_path / "export.csv"
    file.write_text(PLAIN)
    assert run(server.url, "import", file, "--key", ROSTER).stderr == ""
    screen, terminal = pty.openpty()
    command = [CLI, "--url", server.url, "import", file, "--key", ROSTER]
    subprocess.run(command, stdout=terminal, stderr=terminal, env={"TERM": "xterm"}, check=True)
    shown = b""
    while b"Imported" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"% of 38 B" in shown

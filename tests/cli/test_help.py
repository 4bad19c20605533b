"""What the tool says to someone who doesn't know it yet."""

import pytest

from tests.cli.tool import USAGE, run


@pytest.mark.parametrize("command", ["inspect", "define", "import", "copy", "export", "query", "report", "serve"])
def test_examples_can_be_pasted_from_a_terminal_of_80_columns(server, command):
    for flag in ["-h", "--help"]:
        examples = run(server.url, command, flag, env={"COLUMNS": "80"}).stdout.split("Examples:\n")[1]
        assert examples.strip()
        for line in examples.replace("\\\n", "").splitlines():
            assert line.startswith("  signin-cli "), line


@pytest.mark.parametrize(
    "words",
    [
        ["query", "ACTIVE", "KEY", "today", "today"],
        ["report", "--key", "KEY"],
        ["serve", "--key", "KEY", "--listen", "127.0.0.1:0"],
    ],
)
def test_a_report_on_histories_points_to_copy(server, words):
    words = [word.replace("KEY", "h:%u:%Y%m") for word in words]
    assert "signin-cli copy --from-key 'h:%u:%Y%m' --key" in run(server.url, *words, code=USAGE).stderr

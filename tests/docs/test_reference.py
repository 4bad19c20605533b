"""The reference names exactly the commands, options, settings and INFO fields that the module has."""

import re

import pytest

from tests.docs.pages import DOCS, PAGES, blocks, name, prose, read, sections
from tests.support.session import fields

COMMAND = r"\bSIGNIN\.[A-Z]+\b"
KEYWORD = r"\b[A-Z]{2,}\b"
INDEX = read(DOCS / "commands.md")
ENTRIES = {
    heading: text
    for page in DOCS.glob("*.md")
    for heading, text in sections(read(page)).items()
    if re.fullmatch(COMMAND, heading)
}


@pytest.fixture
def commands(db):
    return {command.upper() for command in db("COMMAND LIST FILTERBY MODULE signin")}


def syntax(command):
    """What follows the command's name in its entry, with the groups of options written out."""
    groups = dict(re.findall(r"^(<\w+>) +(.*)", INDEX, re.MULTILINE))
    _, text = blocks(ENTRIES[command], "text")[0]
    assert text.startswith(f"{command} ")
    while group := re.search(r"<\w+>", text):
        text = text.replace(group[0], groups[group[0]])
    return text.removeprefix(command)


def table(heading):
    """The first two cells of each row in a section of the settings page."""
    return dict(re.findall(r"^\| `(\S+)` \| (.*?) \|", sections(read(DOCS / "settings.md"))[heading], re.MULTILINE))


def test_every_command_has_an_entry_and_is_in_the_index(commands):
    assert ENTRIES.keys() == commands
    assert set(re.findall(rf"^\| \[`({COMMAND})`\]", INDEX, re.MULTILINE)) == commands


@pytest.mark.parametrize("command", sorted(ENTRIES))
def test_an_entry_has_every_part(command):
    entry = ENTRIES[command]
    assert re.findall(r"^- \*\*(.*?):\*\*", entry, re.MULTILINE) == ["Reply", "Cost", "Missing keys"]
    assert any(f"> {command} " in transcript for _, transcript in blocks(entry, "redis"))


def test_the_syntax_is_that_of_command_docs(db, commands):
    for command in commands:
        arguments = [fields(argument) for argument in fields(db("COMMAND DOCS", command)[1])["arguments"]]
        fixed = [argument["name"] for argument in arguments if "token" not in argument]
        options = {argument["token"] for argument in arguments if "token" in argument}
        assert re.match(r"[a-z ]*", syntax(command))[0].split() == fixed, command
        assert set(re.findall(KEYWORD, syntax(command))) == options, command


@pytest.mark.parametrize("command", sorted(ENTRIES))
def test_every_option_is_explained(command):
    texts = [read(DOCS / "concepts.md"), ENTRIES[command]]
    if "<conditions>" in ENTRIES[command]:
        texts.append(ENTRIES["SIGNIN.SEGMENT"])
    explained = re.findall(rf"`({KEYWORD})", prose("\n".join(texts)))
    assert set(re.findall(KEYWORD, syntax(command))) <= set(explained)


def test_the_settings_and_their_defaults(spawn):
    documented = {setting: default.strip('`"') for setting, default in table("Settings").items()}
    assert documented == fields(spawn().call("CONFIG", "GET", "signin.*"))


def test_the_info_fields(server):
    assert table("INFO").keys() == server.info("signin").keys()


def test_no_page_names_what_does_not_exist(server, commands):
    # The tests of `serve` hold the metrics on its page to those that it has.
    metrics = set(re.findall(r"`(signin_[a-z_]+)`", read(DOCS / "cli-serve.md")))
    known = commands | table("Settings").keys() | server.info("signin").keys() | metrics
    for page in PAGES:
        text = read(page)
        named = re.findall(COMMAND, text) + re.findall(r"`(signin[._][a-z_-]+)[` ]", prose(text))
        assert set(named) <= known, name(page)

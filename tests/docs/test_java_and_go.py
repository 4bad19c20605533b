"""What docs/examples/java-and-go.md says of Java's bytes is what a JDK does, and it quotes the programs rightly."""

import shutil
import subprocess

import pytest

from tests.docs.pages import DOCS, blocks, read

EXAMPLES = DOCS / "examples"
PAGE = read(EXAMPLES / "java-and-go.md")


def test_the_bytes_of_a_bitset_and_of_a_serialized_key(db):
    assert shutil.which("javac"), "this test needs a JDK, 17 or later"
    output = subprocess.check_output(["java", EXAMPLES / "java/Bytes.java"], text=True)
    assert blocks(PAGE, "text") == [([], output)]
    printed = dict(line.split(": ") for line in output.splitlines())
    assert bytes.fromhex(printed["serialized key"]) == b"\xac\xed\x00\x05t\x00\rsign:20250106"
    for way, users in (("toByteArray", [7, 14]), ("mirrored", [0, 9])):
        db("SET sign:20250106", bytes.fromhex(printed[way]))
        assert db("SIGNIN.SCAN sign:%Y%m%d 0 DAYS 2025-01-06 2025-01-06 1 1") == ["0", users]


@pytest.mark.parametrize("language", ["java", "go"])
def test_quoted_code_is_in_the_programs(language):
    programs = [" ".join(read(file).split()) for file in (EXAMPLES / language).glob(f"*.{language}")]
    quotes = [" ".join(code.split()) for _, code in blocks(PAGE, language)]
    assert quotes
    assert [quote for quote in quotes if not any(quote in program for program in programs)] == []

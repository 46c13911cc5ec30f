"""The code and the docs cite only equations that the derivations define."""

import re
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
PAGES = {"M": "models/README.md", "S": "inference/README.md"}
FOLDERS = ("models", "inference", "ihlda_ppl", "docs", "tests")


def defined(letter):
    """The numbers that end a displayed line, after a gap."""
    text = (PROJECT / PAGES[letter]).read_text(encoding="utf-8")
    return [int(number) for number in re.findall(rf"^    .*  \({letter}(\d+)\)$", text, re.MULTILINE)]


@pytest.mark.parametrize("letter", PAGES)
def test_equations_are_numbered_in_order_and_every_citation_exists(letter):
    numbers = defined(letter)
    assert numbers == list(range(1, len(numbers) + 1))
    files = [
        file for folder in FOLDERS for kind in ("py", "md") for file in (PROJECT / folder).rglob(f"*.{kind}")
    ]
    citations = {
        (file.name, int(number))
        for file in files
        for number in re.findall(rf"\({letter}(\d+)\)", file.read_text(encoding="utf-8"))
    }
    assert any(name.endswith(".py") for name, _ in citations)
    assert {citation for citation in citations if citation[1] not in numbers} == set()

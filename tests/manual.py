"""The pages of the manual and their examples."""

import re
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).parents[1]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    page: str
    line: int
    language: str
    text: str

    def run(self, names):
        lines_before = "\n" * self.line  # so that a traceback names the right line
        exec(compile(lines_before + self.text, str(PROJECT / self.page), "exec"), names)


def read(page):
    return (PROJECT / page).read_text(encoding="utf-8")


def blocks(page, *languages):
    text = read(page)
    return [
        Block(page, text.count("\n", 0, found.start(2)), found[1], found[2])
        for found in FENCED.finditer(text)
        if found[1] in languages
    ]

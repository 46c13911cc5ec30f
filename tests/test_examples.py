"""The examples in the README and the docstrings."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]
PACKAGES = ("ihlda_ppl", "models/ihlda_models", "inference/ihlda_inference")
MODULES_WITH_EXAMPLES = [
    ".".join(file.relative_to((PROJECT / package).parent).with_suffix("").parts).removesuffix(".__init__")
    for package in PACKAGES
    for file in sorted((PROJECT / package).rglob("*.py"))
    if re.search(r"^ *>>> (?!.*\+SKIP)", file.read_text(encoding="utf-8"), re.MULTILINE)
]


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_docstring_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(importlib.import_module(name))
    assert results.attempted and not results.failed


def test_the_python_blocks_of_the_readme_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, names = (PROJECT / "README.md").read_text(encoding="utf-8"), {"__name__": "__main__"}
    blocks = list(re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert blocks, "the README has no Python example"
    for block in blocks:
        lines_before = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback names the right line
        exec(compile(lines_before + block[1], str(PROJECT / "README.md"), "exec"), names)

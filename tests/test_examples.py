"""The examples in the README and the docstrings."""

import doctest
import importlib
import re
from dataclasses import replace
from pathlib import Path

import pytest

import ihlda_ppl as ih
from manual import PROJECT, blocks

PACKAGES = ("ihlda_ppl", "models/ihlda_models", "inference/ihlda_inference")
MODULES_WITH_EXAMPLES = [
    ".".join(file.relative_to((PROJECT / package).parent).with_suffix("").parts).removesuffix(".__init__")
    for package in PACKAGES
    for file in sorted((PROJECT / package).rglob("*.py"))
    if re.search(r"^ *>>> (?!.*\+SKIP)", file.read_text(encoding="utf-8"), re.MULTILINE)
]


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_docstring_examples(name, tmp_path, monkeypatch, request):
    """An example may take `ih` and a fitted model, `fit`, for granted."""
    monkeypatch.chdir(tmp_path)
    module, given = importlib.import_module(name), {"ih": ih}
    if re.search(r">>> .*\bfit\.", Path(module.__file__).read_text(encoding="utf-8")):
        given["fit"] = replace(request.getfixturevalue("small_fit"))
    results = doctest.testmod(module, extraglobs=given)
    assert results.attempted and not results.failed


def test_the_python_blocks_of_the_readme_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    examples, names = blocks("README.md", "python"), {"__name__": "__main__"}
    assert examples, "the README has no Python example"
    for example in examples:
        example.run(names)

"""`ihlda width`."""

import json
from pathlib import Path

import pytest

from ihlda_ppl.sizing import choose_width


def test_it_prints_the_choice_as_text_or_json(ihlda, corpus_file):
    choice = choose_width(corpus_file, 2, seed=3)
    status, out, err = ihlda("width", corpus_file, "--depth", 2, "--seed", 3)
    assert (status, out) == (0, f"{choice}\n") and "24 documents" in err
    out = ihlda("width", corpus_file, "--depth", 2, "--seed", 3, "--json").out
    record = json.loads(out, parse_constant=pytest.fail)
    assert record == choice.to_dict() and record["width"] == [2]


def test_the_plot_replaces_a_file_only_by_force(ihlda, corpus_file):
    Path("width.png").write_text("mine")
    assert "--force" in ihlda("width", corpus_file, "--plot", "width.png").err
    assert Path("width.png").read_text() == "mine"
    assert ihlda("width", corpus_file, "--plot", "width.png", "--force").status == 0
    assert Path("width.png").read_bytes().startswith(b"\x89PNG")


def test_an_unknown_kind_of_plot_is_refused(ihlda, corpus_file):
    status, _, err = ihlda("width", corpus_file, "--plot", "width.docx")
    assert status == 2 and "--plot must end in" in err

import csv
import errno
import json

import arviz_stats
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from ihlda_models.errors import InputError
from ihlda_ppl.views.export import spreadsheet_text


def test_every_file_reads_back(small_fit, tmp_path):
    paths = small_fit.export(tmp_path / "new" / "out", words=4)
    folder = paths[0].parent
    assert sorted(paths) == sorted(folder.iterdir())
    for name in ("topic_word", "doc_topic"):
        table, expected = pd.read_csv(folder / f"{name}.csv", index_col=0), getattr(small_fit, name)
        assert list(table.columns) == list(expected.columns)
        assert list(table.index.astype(str)) == list(expected.index)
        np.testing.assert_allclose(table, expected, rtol=1e-9)
    topics = pd.read_csv(folder / "topics.csv", index_col="topic")
    assert topics["tokens"].to_dict() == small_fit.topics["tokens"].to_dict()
    assert pd.isna(topics.loc["root", "parent"]) and topics.loc["T1", "parent"] == "root"
    assert topics.loc["T1", "probable_words"].split() == small_fit.top_words(4).loc["T1"].tolist()
    assert pd.read_csv(folder / "prevalence.csv")["value"].tolist() == ["food", "sport"]

    record = json.loads((folder / "tree.json").read_text())
    assert record["settings"] == small_fit.describe() and record["topics"][0]["parent"] is None
    assert [topic["id"] for topic in record["topics"]] == list(topics.index)
    assert (folder / "tree.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / "tree.pdf").read_bytes().startswith(b"%PDF")
    with xr.open_datatree(folder / "trace.nc") as trace:
        xr.testing.assert_equal(trace["posterior"].dataset, small_fit.trace["posterior"].dataset)
        assert np.isfinite(arviz_stats.rhat(trace, var_names="root_nu")["root_nu"])


def test_a_cut_applies_to_every_table(small_fit, tmp_path):
    small_fit.export(tmp_path, ["csv", "json", "dot"], level=2)
    for path in tmp_path.iterdir():
        assert "T1." not in path.read_text(encoding="utf-8")
    assert pd.read_csv(tmp_path / "topics.csv")["tokens"].sum() == small_fit.corpus.n_tokens


def test_no_cell_is_a_formula_and_json_is_exact(awkward_fit, tmp_path):
    awkward_fit.export(tmp_path, ["csv", "json"], words=99)
    seen = {",": set(), ";": set()}
    for path in tmp_path.glob("*.csv"):
        for delimiter, cells in seen.items():
            with path.open(encoding="utf-8-sig", newline="") as file:
                cells |= {cell for row in csv.reader(file, delimiter=delimiter) for cell in row}
    assert {"'=1+1", "'-food", "'=<i>empty", "Café"} <= seen[","]
    assert not [cell for cell in seen[","] | seen[";"] if cell.lstrip().startswith(tuple("=+-@"))]
    assert all(map(str.isprintable, seen[","]))  # read by semicolons, a quote can swallow a line's end
    words = json.loads((tmp_path / "tree.json").read_text())["topics"][0]["probable_words"]
    assert {entry["word"] for entry in words} == set(awkward_fit.corpus.vocabulary)


@pytest.mark.parametrize(
    ("text", "written"),
    [(" =1", "' =1"), ("\t=1", r"\t=1"), ("-3.5", "-3.5"), ("-3+4", "'-3+4"), ("a-b", "a-b")],
)
def test_spreadsheet_text(text, written):
    assert spreadsheet_text(text) == written


def test_nothing_is_replaced_without_force_or_by_a_failed_export(small_fit, tmp_path, monkeypatch):
    (tmp_path / "tree.dot").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        small_fit.export(tmp_path, ["csv", "dot"])

    def full_disk(*arguments, **options):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(xr.DataTree, "to_netcdf", full_disk)
    with pytest.raises(InputError, match="No space left"):
        small_fit.export(tmp_path, ["dot", "nc"], force=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"tree.dot": "mine"}
    small_fit.export(tmp_path, "dot", force=True)
    assert (tmp_path / "tree.dot").read_text().startswith("digraph")


def test_bad_requests_are_refused_before_writing(small_fit, tmp_path):
    for options, cause in [({"formats": "xls"}, "csv, json"), ({"prevalence_by": "year"}, "no column")]:
        with pytest.raises(InputError, match=cause):
            small_fit.export(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="not a folder"):
        small_fit.export(tmp_path / "out", "dot")

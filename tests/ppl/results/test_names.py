"""Naming topics, in Python and on the command line."""

import io
from dataclasses import replace

import pandas as pd
import pytest
from matplotlib.figure import Figure

import ihlda_ppl as ih
from ihlda_ppl import views
from ppl.results.planted import LEAVES, TRUE, planted_fit, topic_with
from ppl.support import refusal


def test_every_view_shows_a_name_as_text_beside_its_id(short_fit, tmp_path):
    assert "name" not in short_fit.topics
    fit = replace(short_fit)
    fit.pooled()  # computed before the naming
    fit.name_topics({"t1": " =<b>War $x^$\n"})
    name = "=<b>War $x^$"
    assert fit.names == {"T1": name} and not short_fit.names
    for tables in (fit, fit.pooled(), fit.tables(), fit.cut(level=2)):
        assert tables.topics.loc["T1", "name"] == name
    assert "name" not in fit.tables(1 - fit.best_chain).topics  # its T1 may be another topic
    assert f"T1 {name}" in str(fit) and f"T1 {name}" in views.to_dot(fit)
    assert "T1 =&lt;b&gt;War" in fit._repr_html_()
    figure = fit.plot_tree(figure=Figure())
    figure.savefig(io.BytesIO())
    assert f"T1 {name}" in [text.get_text() for text in figure.axes[0].texts]
    fit.export(tmp_path / "files", "csv")
    assert pd.read_csv(tmp_path / "files/topics.csv", index_col=0).loc["T1", "name"] == f"'{name}"
    fit.save(tmp_path / "run")
    assert ih.load(tmp_path / "run").names == fit.names


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ({"T1": "War", "T9": "Peace"}, "no topic 'T9'"),
        ({"T1": 3}, "must be text"),
        ({"T1": "x" * 81}, "limit is 80"),
        ({"T1": "War", "t1": "Peace"}, "two names"),
        (["War"], "map topic ids"),
    ],
)
def test_a_bad_name_changes_nothing(short_fit, names, cause):
    fit = replace(short_fit)
    assert cause in refusal(fit.name_topics, names) and not fit.names


def test_names_follow_their_topics_or_are_flagged(small_corpus):
    fit = planted_fit(small_corpus, TRUE)
    fit.name_topics({topic_with(fit, words[0]): name for name, words in LEAVES.items()})
    turned = {word: tuple(1 - step for step in path) for word, path in TRUE.items()}
    later = fit.with_chains(planted_fit(small_corpus, turned | dict.fromkeys(LEAVES["soup"], (0,))).chains)
    assert later.names == {"T1.2": "baking", "T2.1": "tennis", "T2.2": "football"}
    assert later.lost_names == ("soup",) and "lost the topics named 'soup'" in str(later)


def test_resume_carries_the_names_into_the_saved_run(small_fit, tmp_path):
    fit = replace(small_fit).name_topics({topic_with(small_fit, "racket"): "Tennis"})
    fit.resume(20, out=tmp_path, progress=False)
    later = ih.load(tmp_path)
    assert later.names == {topic_with(later, "racket"): "Tennis"}


def test_the_editable_table_goes_out_and_comes_back(run, ihlda, tmp_path):
    assert ihlda("name", run, "T1=-ism", "T2=Peace", "--template", "names.csv").out == "T1\t-ism\nT2\tPeace\n"
    text = (tmp_path / "names.csv").read_text(encoding="utf-8-sig")
    (tmp_path / "names.csv").write_text(text.replace("Peace", "").replace("root,", "root,All"), "utf-8")
    assert ihlda("name", run, "--table", "names.csv").status == 0
    assert ih.load(run).names == {"root": "All", "T1": "-ism"} and "T1 -ism" in ihlda("show", run).out


@pytest.mark.parametrize(
    "text",
    ["Topic;Name\r\nt1;War, peace\r\n\r\nT2;007\r\n", "My names\n\nname\ttopic\nWar, peace\tT1\n007\tT2\n"],
)
def test_a_table_as_people_type_it(text, run, ihlda, tmp_path):
    (tmp_path / "names.csv").write_text(text)
    assert ihlda("name", run, "--table", "names.csv").out == "T1\tWar, peace\nT2\t007\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("id,label\nT1,War\n", "needs one column"), ("topic,name\nT1,War\nT1,Peace\n", "two names")],
)
def test_a_table_that_cannot_serve(text, cause, run, ihlda, tmp_path):
    (tmp_path / "names.csv").write_text(text)
    status, _, err = ihlda("name", run, "--table", "names.csv")
    assert status == 2 and cause in err and not ih.load(run).names

"""What the report says, read from the file."""

import html
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

import ihlda_ppl as ih
from ihlda_ppl._util.text import percent
from ihlda_ppl.views.outline import branch_colour
from ihlda_ppl.views.report import overview, page
from ihlda_ppl.views.report.comparisons import time_column
from ihlda_ppl.views.report.search import families
from ihlda_ppl.views.report.topics import lemmas_for
from ppl.support import refusal


def parts(source, tag, attributes=""):
    return re.findall(rf"<{tag}\b[^>]*{attributes}[^>]*>(.*?)</{tag}>", source, re.DOTALL)


def text(source):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", re.sub("</t[dh]>", " ", source))).split())


def section(source, name, tag="section"):
    return "".join(parts(source, tag, f'id="{name}"'))


def heat_rows(source, number=0):
    """By group, the figures of each cell."""
    rows = parts(parts(source, "table", 'class="heat"')[number], "tr")[1:]
    return {text(parts(row, "bdi")[0]): list(map(figures, parts(row, "td"))) for row in rows}


def figures(cell):
    return [float(figure) for figure in re.findall(r"[\d.]+", text(cell).replace("<0.1", "0"))]


def with_columns(fit, **columns):
    return replace(fit, corpus=replace(fit.corpus, metadata=fit.corpus.metadata.assign(**columns)))


@pytest.fixture(scope="module")
def source(report):
    return report.read_text(encoding="utf-8")


@pytest.fixture
def written(tmp_path):
    return lambda fit, **options: fit.report(tmp_path / "r.html", force=True, **options).read_text("utf-8")


def test_each_topic_has_its_pooled_share_and_the_grade_of_its_support(news_fit, written):
    fit, grades = replace(news_fit), {0.9: "reliable", 0.89: "uncertain", 0.5: "uncertain", 0.49: "doubtful"}
    support = np.resize(list(grades), len(fit.topics))
    fit.pooled()._topics = fit.topics.assign(support=support, parent_support=0.4)
    source = written(fit, min_tokens=0)
    for topic in list(fit.pooled().topics.itertuples())[1:]:
        (line,) = parts(section(source, "topics").split('id="panels"')[0], "a", f'href="#{topic.Index}"')
        interval = f"{100 * topic.subtree_low:.1f}–{100 * topic.subtree_high:.1f}"
        assert text(line).endswith(f"{percent(topic.subtree_share)} {interval} {grades[topic.support]}")
        assert ("less sure" in section(source, topic.Index, "article")) == (topic.support >= 0.5)
        assert f'href="#{topic.Index}"' in section(source, grades[topic.support], "div")


def test_statistics_keep_to_their_section(source, news_fit):
    plain, diagnosis = (
        text(source[source.index("<header>") : source.index('id="making"')]),
        news_fit.diagnose(),
    )
    assert not re.search("R-hat|posterior|token|draws|chain", plain)
    for expected in (
        *(f"Verdict: {diagnosis.verdict}", *diagnosis.reasons, *diagnosis.advice, *diagnosis.summary.index),
        *(f"{name} {json.dumps(value)}" for name, value in news_fit.describe().items()),
    ):
        assert expected in text(section(source, "statistics"))
    assert news_fit.methods().splitlines()[0] in text(section(source, "making"))


def test_shares_by_label_add_up_and_have_intervals(source, news_fit):
    expected = news_fit.prevalence("label", level=2, pooled=True)
    rows = heat_rows(source)
    assert set(rows) == set(expected.index)
    for label, cells in rows.items():
        mean, low, high = np.array(cells).T
        assert mean.sum() == pytest.approx(100, abs=0.2) and (low <= mean).all() and (mean <= high).all()
        assert sorted(mean) == pytest.approx(sorted(100 * expected.loc[label]), abs=0.06)


def test_small_branches_are_gathered_and_rows_still_add_up(news_fit, written, monkeypatch):
    monkeypatch.setattr(overview, "MOST_COLUMNS", 1)
    monkeypatch.setattr(overview, "MOST_TILES", 0)
    monkeypatch.setattr(page, "MOST_MAIN", 1)
    source = written(news_fit)
    assert "2 smaller topics" in text(parts(source, "div", 'class="column stack"')[0])
    for cells in heat_rows(source).values():
        assert len(cells) == 3 and sum(cell[0] for cell in cells) == pytest.approx(100, abs=0.2)


def test_planted_effects_are_told_in_words(news_fit, written, topic_of):
    source = written(news_fit, effects="party + bs(year, df=4)")
    assert "differ by party and year" in text(parts(source, "header")[0])
    (table,) = parts(source, "table", 'class="differences"')
    (row,) = [text(row) for row in parts(table, "tr") if f'"#{topic_of("minister", 2)}"' in row]
    contrasts = news_fit.effects("party + bs(year, df=4)", level=2).contrasts("party").set_index("topic")
    mean, low, high = 100 * contrasts.loc[topic_of("minister", 2), ["mean", "low", "high"]]
    assert "Red compared with Blue" in text(table)
    assert row.endswith(f"{mean:.1f} points more {low:+.1f} to {high:+.1f}")
    captions = pd.concat(
        news_fit.effects("party + year", level=level).trends("year")["caption"] for level in (3, 2)
    ).to_dict()
    for topic in (topic_of("soldier", 2), topic_of("war")):
        assert html.escape(captions[topic]) in section(source, topic, "article")
    assert captions[topic_of("soldier", 2)].startswith("Falls")


def test_only_the_label_and_the_time_are_shown_unasked(news_fit, written, capsys):
    n = len(news_fit.corpus)
    private = {
        "date_of_birth": pd.date_range("1871-01-01", periods=n),
        "respondent": 1100 + np.arange(n),
        "email": np.resize(["ann@example.org", "bob@example.org"], n),
        "diagnosis": np.resize(["asthma", "eczema", "gout"], n),
    }
    metadata = pd.DataFrame(private, news_fit.corpus.ids).join(news_fit.corpus.metadata)
    fit = replace(news_fit, corpus=replace(news_fit.corpus, metadata=metadata))
    for chain in (None, "best"):
        assert not re.search(r"example\.org|asthma|birth|respondent|\bBlue\b", written(fit, chain=chain))
    said = capsys.readouterr().err.splitlines()[0]
    assert "quotes" in said and "'label', 'year', and of no other" in said and "--column" in said
    source = written(fit, columns=["diagnosis", "respondent", "label"])
    assert "by label, diagnosis, year and respondent" in text(source) and "asthma" in heat_rows(source, 1)
    assert "'diagnosis'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "kind", "is_time"),
    [
        *((name, "dates", True) for name in ("Date", "created_at", "publishedAt", "date of speech", "fecha")),
        *((name, "dates", False) for name in ("dob", "birthDate", "diagnosis_date", "date of death", "at")),
        *((name, "years", False) for name in ("id", "birth_year", "response_time", "postcode")),
        ("pub_year", "years", True),
        ("year", "grades", False),
    ],
)
def test_a_column_is_the_time_only_if_its_name_and_values_agree(name, kind, is_time):
    values = {"dates": pd.to_datetime(["2020-01-05", "2021-03-09"]), "years": [1990, 1991], "grades": [7, 8]}[
        kind
    ]
    assert (time_column(pd.DataFrame({name: values})) == name) == is_time


@pytest.mark.parametrize(
    "name", ["x`) + I(open('made', 'w').close()) ~ C(`x", "a`b\\", "C", "Intercept", "class"]
)
def test_a_columns_name_is_never_read_as_a_formula(news_fit, written, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = replace(news_fit.corpus, columns=news_fit.corpus.columns | {"label_column": name})
    source = written(replace(news_fit, corpus=corpus))
    assert not (tmp_path / "made").exists() and heat_rows(source) == heat_rows(written(news_fit))


def test_groups_are_compared_at_their_level_and_a_few_authors_settle_nothing(news_fit, written):
    author = np.arange(len(news_fit.corpus)) // 10
    fit = with_columns(news_fit, author=author, side=np.where(author < 3, "few", "many"))
    source = written(fit, columns="side")
    assert "in 20 clusters by 'author'" in text(section(source, "statistics"))
    assert "too few independent sources to tell how one group differs from many" in text(source)
    assert "few compared with" not in text(source)


def test_dates_gaps_and_lists_of_values(news_fit, written):
    days = pd.to_datetime(news_fit.corpus.metadata["year"] - 1900, unit="W", origin="2020-01-01")
    tags = [["a", "b"][: 1 + i % 2] for i in range(len(days))]
    source = written(
        with_columns(news_fit, year=days.mask(np.arange(len(days)) < 7), party=tags), columns="party"
    )
    assert re.search(
        r"7 documents with missing .* Falls from \S+ in \w+ 2020", text(section(source, "trends"))
    )
    assert set(heat_rows(source, 1)) == {"a", "b"} and "lists of values" in section(source, "statistics")


def test_one_chain_has_no_ranges_and_has_groups_of_its_own(news_fit, written):
    for chain in (news_fit.best_chain, 1 - news_fit.best_chain):
        source, topics = written(news_fit, chain=chain), news_fit.tables(chain).topics
        share = percent(topics.loc["T1", "subtree_tokens"] / news_fit.corpus.n_tokens)
        assert f"{share} of the text, with its subtopics." in text(section(source, "T1", "article"))
        assert f"final state of chain {chain}" in source and 'class="mark' not in source
        assert section(source, "groups")


def test_excerpts_end_at_a_word_and_documents_are_coloured_by_branch(source, news_fit, topic_of):
    excerpts = [text(part) for part in parts(source, "p", 'dir="auto"')]
    cut = [excerpt.removesuffix("…").split()[-1] for excerpt in excerpts if excerpt.endswith("…")]
    assert len(cut) > 20 and set(cut) <= {"and", *news_fit.corpus.vocabulary}
    colours = {branch_colour((n,)): f"T{n + 1}" for n in range(3)}
    marks = re.findall(r'<mark style="--branch:(#\w+)[^>]*>(\w+)</mark>', section(source, "documents"))
    marks = {(colours[colour], word) for colour, word in marks if word not in ("said", "people", "today")}
    assert marks == {(topic_of(word, 2), word) for _, word in marks} and len(dict(marks)) == 3


def test_size_does_not_grow_with_the_documents(fit_news, news_fit, written):
    assert len(written(fit_news(1000, empty=2000))) < 1.05 * len(written(news_fit))


def test_forms_of_other_languages():
    swedish = lemmas_for(ih.read_corpus(["kriget och freden"], language="sv"))
    assert any({"krig", "kriget"} <= set(family) for family in families({"kriget"}, swedish))
    assert families({"vita"}, lemmas_for(ih.read_corpus(["vita na amani"], language="zu"))) == []


def test_mistakes_write_nothing(news_fit, tmp_path):
    path = tmp_path / "report.html"
    assert "'party'" in refusal(news_fit.report, path, effects="parti")
    assert "no column 'speaker'" in refusal(news_fit.report, path, cluster="speaker")
    assert "leave out chain" in refusal(news_fit.report, path, effects="party", chain="best")
    assert "leave out effects" in refusal(news_fit.report, path, effects="party", level=1)
    assert not list(tmp_path.iterdir())


def test_the_command(ihlda, news_fit, tmp_path):
    news_fit.save("run")
    path = tmp_path / "run" / "report.html"
    path.write_text("mine")
    assert "--force" in ihlda("report", "run").err and path.read_text() == "mine"
    assert ihlda("report", "run", "--out", "run/run.json", "--force").status == 2
    assert ihlda("report", "run", "--force", "--effects", "party", "--cluster", "year").status == 0
    assert "clusters by 'year'" in text(path.read_text("utf-8"))
    assert "'label', 'year', 'party'" in ihlda("report", "run", "--force", "--column", "party").err
    assert ihlda("report", "run", "--force", "--chain", "best").out.strip().endswith("report.html")
    assert f"final state of chain {news_fit.best_chain}" in path.read_text("utf-8")


def test_the_least_of_runs(written):
    fit = ih.fit([["a", "b"]], depth=1, chains=1, warmup=1, draws=1, stick_sampler="slice", progress=False)
    said = text(written(fit))
    assert "in a single topic" in said and "run only once" in said and "No command can repeat" in said


def test_traces_and_ranks_are_those_of_the_draws(news_fit, report):
    def heights(kind):
        chart = section(report.read_text(encoding="utf-8"), kind, "details").split("<code>b</code>")[1]
        paths = re.findall(r'<path d="M([^"]*)"', chart.partition("</svg>")[0])
        return 100 - np.array([path.split()[1::2] for path in paths], float)

    draws = news_fit.trace["posterior"]["b"].to_numpy()
    np.testing.assert_allclose(heights("traces"), 100 * (draws - draws.min()) / np.ptp(draws), atol=0.51)
    ranks = 100 * (rankdata(draws).reshape(draws.shape) - 0.5) / draws.size
    np.testing.assert_allclose(heights("ranks"), np.quantile(ranks, [0.05, 0.95], axis=1).T, atol=0.51)


def test_the_report_follows_the_columns_types(news_fit, written):
    n, levels = len(news_fit.corpus), ["low", "medium", "high"]
    trust = pd.Categorical(np.resize(["high", "high", "medium", "low", "high", "medium"], n), levels, True)
    side = np.resize(["left", "NA", "right"], n)
    fit = with_columns(news_fit, trust=trust, side=side)
    for chain in (None, "best"):
        source = written(fit, columns=["trust", "side"], chain=chain)
        assert list(heat_rows(source, 1)) == levels and set(heat_rows(source, 2)) == {"left", "right"}

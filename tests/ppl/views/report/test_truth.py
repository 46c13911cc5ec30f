"""What a reader is told, in Chromium and in Firefox: on a screen, on a phone and on paper."""

import json
import re
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pypdfium2
import pytest

import ihlda_ppl as ih
from ihlda_ppl._util.text import percent
from ppl.support import assert_same_draws

LONG_NAME = "Armed conflicts on land and at sea, with their generals and all that they cost"
LONG_GROUP = "The Worshipful Company of Makers of Very Long Names for Political Parties, of 1901"
DAYS = ["9 March 2020", "10 March 2020", "1 April 2020", "2 January 2021"]


class Reader:
    def __init__(self, browser, path, width):
        self.browser = browser
        browser.open(path, width)

    def each(self, selector, expression):
        """A JavaScript expression of each element `e`, whose rectangle is `box`."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.browser.run(f"{elements}.map(e => (box => {expression})(e.getBoundingClientRect()))")

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.each(selector, "e.textContent")]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def search(self, text):
        self.each("#search", f"(e.value = {json.dumps(text)}, e.dispatchEvent(new Event('input')))")
        return self.texts("#results .id")


def panel(topic):
    return f"article[id='{topic}']"


@pytest.fixture
def read(either_browser):
    return lambda path, width=1300: Reader(either_browser, path, width)


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    return lambda fit, **options: fit.report(tmp_path_factory.mktemp("page") / "page.html", **options)


@pytest.fixture(scope="module")
def full(news_fit, topic_of, write):
    """With long names, and columns that are easily misread."""
    corpus, n = news_fit.corpus, len(news_fit.corpus)
    town = np.array([f"town {row % 32}" for row in range(n)], object)
    town[np.flatnonzero(np.array(corpus.labels) == "science")[:4]] = "Smallville"
    metadata = corpus.metadata.assign(
        respondent=1001 + np.arange(n),
        side=np.resize([LONG_GROUP, "NA", "right"], n),
        met=np.resize([DAYS[place] for place in (3, 3, 3, 1, 1, 0, 2)], n),
        town=town,
    )
    fit = replace(news_fit, corpus=replace(corpus, metadata=metadata))
    fit.name_topics(
        {topic_of("soldier", 2): LONG_NAME, topic_of("war"): "Old navy", topic_of("fleet"): "Navy"}
    )
    return write(fit, min_tokens=0, columns=["side", "met", "town", "respondent"], documents=3)


@pytest.fixture(scope="module")
def edited(news_fit, topic_of, write):
    fit = news_fit.edit(
        merge=[[topic_of("war"), topic_of("fleet")]],
        group={"Public life": [topic_of("soldier", 2), topic_of("minister", 2)]},
        move={topic_of("software"): "root"},
    )
    return fit, write(fit, min_tokens=0)


@pytest.fixture(scope="module")
def two_subjects(write):
    """With no general words. The last three documents mix the two, but the first of them only at its end."""
    army, tax = ["army", "navy", "war"], ["tax", "bank", "debt"]
    texts = [army * 20, tax * 20] * 20 + [
        army * 16 + tax * 8,
        (army * 2 + tax) * 7,
        (tax * 2 + army[::-1]) * 7,
    ]
    settings = {"chains": 1, "warmup": 100, "draws": 5, "stick_sampler": "slice", "progress": False}
    fit = ih.fit(texts, depth=2, width=2, fixed={"nu": 1e-6, "a": 1000}, **settings)
    return fit, write(fit)


def test_a_fall_is_called_a_fall_with_its_periods_and_no_peak_at_the_end(read, full, topic_of, news_fit):
    caption = read(full).texts(f"{panel(topic_of('soldier', 2))} .claim")[0]
    first, start, end, last = re.fullmatch(
        r"Falls from (.*)% in (\d+)–(\d+) to .* in (\d+)–\d+\.", caption
    ).groups()
    shares, years = news_fit.cut(level=2).doc_topic[topic_of("soldier", 2)], news_fit.corpus.metadata["year"]
    assert int(start) < 1950 < int(last)
    assert float(first) == pytest.approx(100 * shares[years.between(int(start), int(end))].mean(), abs=0.06)


def test_columns_are_taken_for_what_they_are(read, full, report):
    page = read(full)
    assert page.text("#trends h2") == "What are the trends?"
    year, respondent = page.texts("#trends .intro")
    assert "periods" in year and "respondent" in respondent and "periods" not in respondent
    assert set(page.texts("[aria-label='Shares by side'] tbody bdi")) == {LONG_GROUP, "right"}
    assert page.texts("[aria-label='Shares by met'] tbody bdi") == list(pd.to_datetime(DAYS).astype(str))
    assert read(report).text("#trends h2") == "What changed over time?"


def test_labels_that_are_dates_are_in_order(read, news_fit, write):
    labels = tuple(np.resize([DAYS[place] for place in (3, 3, 3, 1, 1, 0, 2)], len(news_fit.corpus)).tolist())
    page = read(write(replace(news_fit, corpus=replace(news_fit.corpus, labels=labels)), chain="best"))
    assert page.texts(".heat tbody bdi") == DAYS


def test_the_smallest_group_is_shown_if_it_differs_most(read, full, topic_of):
    page = read(full)
    towns = page.texts("[aria-label='Shares by town'] tbody bdi")
    assert len(towns) == 30 and "Smallville" in towns and "Of 33 groups" in page.text("#groups")
    assert "Smallville" in page.texts(f"{panel(topic_of('research', 2))} .bars bdi")


def test_the_figures_beside_words_are_counts(read, full, news_fit, topic_of):
    page, corpus = read(full), news_fit.corpus
    counts = dict(zip(corpus.vocabulary, corpus.counts().sum(axis=0), strict=True))
    uses = dict(entry.split() for entry in page.texts(f"{panel(topic_of('soldier', 2))} .lists li"))
    assert int(uses["soldier"]) == pytest.approx(counts["soldier"], rel=0.1)
    assert all(
        1 <= int(entry.split()[1].replace(",", "")) <= counts[entry.split()[0]]
        for entry in page.texts(".lists li")
    )


def test_the_roots_share_is_in_the_picture_to_scale(read, news_fit, topic_of, write):
    fit = news_fit.edit(drop=[topic_of("software"), topic_of("climate"), topic_of("research", 2)])
    page, share = read(write(fit)), fit.topics.loc["root", "share"]
    trunk, rest = page.each(".trunk, .mosaic", "box.height")
    assert trunk / (trunk + rest) == pytest.approx(share, abs=0.01) and percent(share) in page.text(".trunk")


def test_one_small_topic_has_a_small_tile_and_a_document_that_shows_it(read, news_fit, topic_of, write):
    fit = news_fit.edit(drop=list(news_fit.topics.index.drop(["root", topic_of("software")])))
    page = read(write(fit))
    trunk, rest = page.each(".trunk, .mosaic", "box.height")
    assert trunk / (trunk + rest) == pytest.approx(fit.topics.loc["root", "share"], abs=0.02)
    assert "software" in page.texts(".passage mark")


def test_a_nearly_empty_root_has_no_words(read, two_subjects):
    fit, page = two_subjects[0], read(two_subjects[1])
    assert fit.topics.loc["root", "share"] < 0.01
    assert page.texts(".trunk bdi, #root li, #root .document, #tree > :first-child .words bdi") == []
    assert "too little to have typical words" in page.text("#root") and "root" not in page.search("army")


def test_a_page_that_lacks_the_files_quotes_what_the_run_kept_and_says_so(read, full, news_fit, write):
    assert "not found" not in read(full).text("#documents")
    corpus = replace(news_fit.corpus, origin=news_fit.corpus.origin | {"source": "elsewhere.jsonl"})
    page = read(write(replace(news_fit, corpus=corpus)))
    assert all(" and " in text and "full text was not found" in text for text in page.texts(".passage"))
    assert len(page.texts(".passage:has(mark)")) == 3


def test_the_command_runs_where_the_first_run_was_made(read, ihlda, news_fit):
    shutil.copy(news_fit.corpus.origin["source"], "news.jsonl")
    short = ["--chains", "1", "--warmup", "2", "--draws", "2", "--stick-sampler", "slice", "--width", "2"]
    assert ihlda("fit", "news.jsonl", "--max-df", "1.0", *short).status == 0
    first = ih.load("runs/news")
    arguments = shlex.split(read(first.report("page.html").resolve()).text("#command"))[1:]
    assert ihlda(*arguments).status == 0
    assert_same_draws(ih.load(arguments[-1]), first)


def test_every_topic_is_named_under_reliability(read, full, news_fit):
    assert sorted(read(full).texts("#trust .standing .id")) == sorted(news_fit.topics.index[1:])


def test_the_worst_quantities_have_their_row_and_their_trace(read, full, news_fit):
    page, diagnosis = read(full), news_fit.diagnose()
    for table in (diagnosis.summary, diagnosis.topic_summary):
        worst = table["r_hat"].idxmax()
        assert worst in page.texts("#statistics th") and worst in page.texts("#traces code")


def test_no_document_is_quoted_twice_even_if_the_corpus_has_copies(read, news_fit, write):
    excerpts = news_fit.corpus.excerpts
    by_topic = np.argsort(news_fit.doc_topic.to_numpy().argmax(axis=1), kind="stable")
    originals = by_topic[np.argsort(by_topic) // 2 * 2]
    corpus = replace(
        news_fit.corpus, excerpts=tuple(f"{n:03} {excerpts[row]}" for n, row in enumerate(originals))
    )
    quoted = read(write(replace(news_fit, corpus=corpus), documents=2)).texts(".document p[dir]")
    assert len({text[4:] for text in quoted}) == len(quoted) > len(news_fit.topics)


def test_the_coloured_documents_mix_branches(read, two_subjects):
    page = read(two_subjects[1])
    assert sorted(page.texts(".passage .small bdi")) == ["41", "42"]
    assert len(page.texts(".passage:has(mark[data-branch])")) == 2 and "not its text" in page.text(".passage")


def test_search(read, full, topic_of):
    page = read(full)
    assert page.search("navy")[:2] == [topic_of("fleet"), topic_of("war")]
    assert page.search("Old Navy")[0] == topic_of("war")
    assert page.search("#T2.2") == page.search("(t2.2).") == ["T2.2"]
    for typed in ("ballot.", "“ballots”?", "ballot’s", "#ballot"):
        assert page.search(typed)[0] == topic_of("ballot")
    assert page.search("science")[0] == topic_of("research", 2) and "label: science" in page.texts(".hit")


def test_in_a_folded_report_a_word_leads_to_its_branch(read, news_fit, topic_of, write):
    page = read(write(news_fit, level=2, words=1))
    for word in ("harbour", "tariff", "climate"):
        assert page.search(word)[0] == topic_of(word, 2)


def test_forms_are_found_in_a_language_that_simplemma_codes_otherwise(read, write):
    corpus = ih.read_corpus(["krig hær", "skatt bank"] * 10, language="no")
    fit = ih.fit(corpus, depth=2, width=2, chains=1, warmup=5, draws=2, stick_sampler="slice", progress=False)
    page = read(write(fit))
    assert page.search("krigen") and "krig" in page.texts(".hit")


def test_edits_are_the_authors_own_and_claim_no_support(read, edited):
    fit, page = edited[0], read(edited[1])
    edits = fit.topics["edit"].dropna()
    made = list(edits.index[edits != "moved"])
    assert set(edits) == {"merged", "group", "moved"} and page.texts("#own .id") == made
    for topic, edit in edits.items():
        assert page.texts(f"#tree [href='#{topic}'] .edit") == [edit] and topic in page.text("#edits")
        assert "The author" in page.text(f"{panel(topic)} .verdict")
        assert ("chance" in page.text(f"{panel(topic)} .verdict")) == (topic not in made)
    assert "before it was edited" in page.text("#statistics") and page.texts("#statistics a") == []
    assert "before the author’s edits" in page.text("#making")
    assert not re.search(r"\b(nan|None)\b", page.text("main > :not(#statistics)"))


def test_groups_and_lone_topics_have_their_place(read, edited):
    fit, page = edited[0], read(edited[1])
    topics = fit.topics
    (group,) = topics.index[topics["edit"] == "group"]
    (alone,) = topics.index[(topics["level"] == 2) & (topics["edit"] == "moved")]
    assert percent(topics.loc[group, "subtree_share"]) in page.text(f".head[href='#{group}']")
    assert page.texts(f"{panel(group)} .document") and page.texts(f"{panel(group)} .claim")
    assert page.each(".single", "e.hash") == [f"#{alone}"] and page.texts(".divider ~ li .id") == [alone]
    assert len(page.texts("#tree .id")) == len(topics)


def test_sentences_have_spaces_between_them(read, full, edited):
    for path in (full, edited[1]):
        assert not re.findall(
            r".{20}[a-z]\.[A-Z]", read(path).text("header, main > :not(#making, #statistics) p")
        )


def test_a_phone_shows_every_label_every_section_and_tall_charts(read, full):
    page = read(full, 390)
    is_whole = (
        "box.width > 20 && box.right <= 390 && !(e.clientHeight && e.scrollHeight > e.clientHeight + 2)"
    )
    assert set(page.each(".tile bdi:not(.words *), #tree .name, nav a", is_whole)) == {True}
    assert min(page.each("#trends .chart", "box.height")) >= 120
    assert page.each("html", "e.scrollWidth") <= [390]


def test_the_half_disc_is_a_shape_and_no_gradient(read, full):
    styles = "['::before', '::after'].map(part => getComputedStyle(e, part))"
    disc, half = read(full).each(
        ".key .uncertain", f"{styles}.map(s => [s.backgroundImage, parseFloat(s.width)])"
    )[0]
    assert disc[0] == half[0] == "none" and half[1] == pytest.approx(disc[1] / 2, abs=0.1)


def test_a4_has_every_title_and_name_whole_and_no_chart_across_two_pages(read, full):
    def letters(text):
        return re.sub(r"\W", "", text)

    page = read(full)
    pages = [
        letters(sheet.get_textpage().get_text_bounded())
        for sheet in pypdfium2.PdfDocument(page.browser.pdf())
    ]
    paper = "".join(pages)
    assert [text for text in page.texts("h1, h2, summary, #tree .name") if letters(text) not in paper] == []
    # Wherever a long name starts, it also ends.
    for name, least in ((LONG_NAME, 8), (LONG_GROUP, 4)):
        assert paper.count(letters(name)) == paper.count(letters(name)[:10]) >= least
    assert all(letters(name) in paper for name in page.texts("#statistics th, #settings td"))
    for heading, caption in zip(page.texts("#trends h3 bdi"), page.texts("#trends .claim"), strict=True):
        ticks = rf"{letters(heading)}\D{{0,12}}\d*{letters(caption)}"
        assert any(re.search(ticks, sheet) for sheet in pages), caption

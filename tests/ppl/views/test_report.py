"""The report, as a file and in a browser."""

import html
import json
import re

import pytest

from ihlda_ppl._util.text import printable
from ppl.views.browser import CHROMIUM, chromium

TITLE = "</title><script>1</script> & co"


@pytest.fixture(scope="module")
def report(awkward_fit, tmp_path_factory):
    return awkward_fit.report(
        tmp_path_factory.mktemp("report") / "report.html", title=TITLE, min_tokens=0, words=3
    )


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    with chromium(tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def page(browser, report):
    browser.open(report.as_uri())
    yield browser
    assert not browser.seen("Runtime.exceptionThrown") and not browser.seen("Log.entryAdded")


def topics_in(page, selector=".tree li"):
    return page.visible(selector, "dataset.topic")


def test_the_file_has_the_diagnosis_the_dropped_and_the_settings(report, awkward_fit):
    source = report.read_text(encoding="utf-8")
    assert source.count("<script") == 1 and "<img/" not in source and "\x1b" not in source
    text = " ".join(html.unescape(re.sub("<[^>]*>", " ", source)).split())
    diagnosis = awkward_fit.diagnose()
    for expected in (
        *(
            f"Diagnostics {diagnosis.verdict}",
            *diagnosis.reasons,
            *diagnosis.advice,
            *diagnosis.summary.index,
        ),
        *awkward_fit.truncation_notes(),
        *(f"{name} {json.dumps(value)}" for name, value in awkward_fit.describe().items()),
        "=<i>empty it is empty",
    ):
        assert expected in text


def test_a_topic_too_small_to_match_claims_no_stability(small_fit, tmp_path, monkeypatch):
    diagnosis = small_fit.diagnose()
    diagnosis.stability["tracking"] = "tracked"
    diagnosis.stability.loc["T1", "tracking"] = "too small"
    monkeypatch.setattr(type(small_fit), "diagnose", lambda fit: diagnosis)
    source = small_fit.report(tmp_path / "report.html", min_tokens=0).read_text(encoding="utf-8")
    panels = dict(re.findall(r'<article data-topic="(.*?)"(.*?)</article>', source, re.DOTALL))
    assert [topic for topic, panel in panels.items() if "Found in" not in panel] == ["T1"]
    assert "Stability is unknown" in panels["T1"]


def test_it_loads_nothing_and_shows_users_text_as_text(page, report, awkward_fit):
    urls = {event["request"]["url"] for event in page.seen("Network.requestWillBeSent")}
    assert {url for url in urls if not url.startswith("data:")} == {report.as_uri()}
    assert page.value("document.title") == TITLE
    assert page.value("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    words = awkward_fit.top_words(3, "distinctive").to_numpy().ravel()
    assert page.visible(".tree bdi") == [printable(word) for word in words]


def test_branches_fold_and_unfold(page, awkward_fit):
    topics = awkward_fit.topics
    assert topics_in(page) == list(topics.index)
    page.click("[data-topic=T1] .toggle")
    assert topics_in(page) == list(topics.index[topics["parent"] != "T1"]) != list(topics.index)
    page.click("#collapse")
    assert topics_in(page) == list(topics.index[topics["level"] <= 2])
    page.click("#expand")
    assert topics_in(page) == list(topics.index)


def test_a_click_shows_the_topics_documents_and_stability(page, awkward_fit):
    assert topics_in(page, "article") == ["root"]
    page.click(".tree a[href='#T2']")
    assert topics_in(page, "article") == ["T2"]
    assert page.visible(".document b") == list(
        map(printable, awkward_fit.top_documents().loc["T2", "document"])
    )
    found = awkward_fit.diagnose().stability.loc["T2", "chains_found"]
    assert f"Found in {found} of 2 chains" in page.visible(".stability")[0]


def test_search_opens_the_way_to_each_match_and_then_restores_the_tree(page, awkward_fit):
    leaf = awkward_fit.topics.index[-1]
    lists = [awkward_fit.top_words(3, by).map(printable) for by in ("distinctive", "probable")]
    word = lists[0].loc[leaf, 1].split()[0].lower()
    matches = [t for t in lists[0].index if any(word in w.lower() for table in lists for w in table.loc[t])]
    page.click("#collapse")
    before = topics_in(page)
    page.type("#search", word.upper())
    assert topics_in(page, ".tree li:has(> .line:not(.context))") == matches
    assert page.visible("#found") == [f"{len(matches)} of {len(lists[0])} topics"]
    page.type("#search", "no-such-word")
    assert topics_in(page) == []
    page.type("#search", " ")
    assert topics_in(page) == before and leaf not in before


def test_a_link_to_a_topic_works_on_a_phone(page, report):
    page.open("about:blank")
    page.open(report.as_uri() + "#T1", width=390, height=800)
    assert topics_in(page, "article") == ["T1"]
    assert page.value("document.documentElement.scrollWidth") <= 390

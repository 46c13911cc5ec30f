"""The report as a reader uses it."""

import re
import shlex
import shutil
from dataclasses import replace

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import ihlda_ppl as ih
from ihlda_ppl._util.text import printable
from ihlda_ppl.views.rankings import top_words
from ppl.support import assert_same_draws

PHONE, PAPER = (390, 750), (688, 1000)  # A4, less the margins
expect.set_options(timeout=30_000)


def listed(page, selector="#tree"):
    return page.locator(f"{selector} .id:visible").all_inner_texts()


def search(page, text):
    page.fill("#search", text)
    return listed(page, "#results")


def expect_open(page, topic):
    """It alone is open, and nothing covers its heading."""
    expect(page.locator("article:visible")).to_have_id(topic)
    heading = page.locator("article:visible h3")
    expect(heading).to_be_in_viewport(ratio=1)
    assert heading.evaluate(
        "h => (({x, y}) => h.contains(document.elementFromPoint(x + 2, y + 2)))(h.getBoundingClientRect())"
    )


def test_the_picture_is_to_scale_and_leads_to_the_topics(visit, news_fit, topic_of):
    page, shares = visit(), news_fit.pooled().topics.query("level == 2")["subtree_share"]
    widths = [page.locator(f".head[href='#{branch}']").bounding_box()["width"] for branch in shares.index]
    assert [width / sum(widths) for width in widths] == pytest.approx(list(shares / shares.sum()), abs=0.005)
    page.click(f".mosaic [href='#{topic_of('war')}']")
    expect_open(page, topic_of("war"))


def test_branches_fold_and_unfold(visit, news_fit):
    page, topics = visit(), news_fit.topics
    assert listed(page) == list(topics.index)
    page.get_by_label("Subtopics of T1").click()
    assert listed(page) == list(topics.index[topics["parent"] != "T1"]) != list(topics.index)
    page.click("#collapse")
    assert listed(page) == list(topics.index[topics["level"] <= 2])
    page.click("#expand")
    assert listed(page) == list(topics.index)


def test_search_finds_forms_and_puts_whole_words_first(visit, topic_of):
    page = visit()
    assert search(page, "ELECTIONS")[0] == topic_of("election")
    assert search(page, "war")[0] == topic_of("war")
    hits = page.locator(".hit").all_inner_texts()
    assert set(hits) == {"war", "warming"} and hits == sorted(hits)
    assert search(page, "ware")[0] == topic_of("software")  # a part of a word, when there is nothing better
    assert search(page, "cafe")[0] == topic_of("café")
    assert search(page, "conflict") == [topic_of("soldier", 2)]  # by its name
    assert search(page, "t2.1") == ["T2.1"]
    assert search(page, "war in siege")[0] == topic_of("war")
    assert search(page, "zebra") == [] and "No topic" in page.inner_text("#found")


def test_enter_opens_the_first_result_and_an_empty_search_restores_the_tree(visit, topic_of):
    page = visit()
    page.click("#collapse")
    before = listed(page)
    search(page, "ballots")
    page.fill("#search", " ")
    assert listed(page) == before
    search(page, "ballots")
    page.press("#search", "Enter")
    expect_open(page, topic_of("ballot"))


def test_history(visit):
    page = visit()
    for topic in ("T1", "T2.1"):
        page.click(f"#tree [href='#{topic}']")
        expect_open(page, topic)
    page.go_back()
    expect_open(page, "T1")
    page.go_back()
    expect(page.locator("article:visible")).to_have_id("guide")
    assert page.locator("[aria-current]").count() == 0
    page.go_forward()
    expect_open(page, "T1")


def test_addresses(visit, report):
    page = visit("#t2.2")
    expect_open(page, "T2.2")
    for address, name in (("#T9", "T9"), ("#%3Cb%3E%", "<b>%")):
        page.goto(report.as_uri() + address)
        expect(page.get_by_role("alert")).to_contain_text(f"No such topic: “{name}”")
        expect(page.get_by_role("alert")).to_be_in_viewport()
    page.click("nav [href='#making']")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#making h2")).to_be_in_viewport()


@pytest.mark.parametrize("size", [(1300, 400), PHONE])
def test_a_topic_low_in_the_tree_opens_in_view(visit, news_fit, size):
    page, last = visit(size=size), news_fit.topics.index[-1]
    line = page.locator(f"#tree [href='#{last}']")
    for _ in range(2):  # the second click changes no address
        line.evaluate("line => line.scrollIntoView({block: 'start'})")
        line.click()
        expect_open(page, last)


def test_keyboard(visit):
    page = visit()
    for key in ("/", "ArrowDown", "ArrowDown", "ArrowLeft", "ArrowDown", "Enter"):  # past T1, now folded
        page.keyboard.press(key)
    expect_open(page, "T2")
    expect(page.locator("#T2 h3")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#tree [href='#T2']")).to_be_focused()


def test_phone(visit):
    page = visit(size=PHONE)
    expect(page.locator(".mosaic")).to_be_in_viewport(ratio=0.9)
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0]
    scrolled = 0
    for table in page.locator(".scroll").all():
        name = table.locator("tbody th").first
        before = name.bounding_box()["x"]
        scrolled += table.evaluate("table => (table.scrollLeft = 999, table.scrollLeft > 0)")
        assert name.bounding_box()["x"] == pytest.approx(before, abs=1)
    assert scrolled >= 3
    page.click("#tree [href='#T1']")
    page.get_by_role("button", name="Back to the list").click()
    expect(page.locator("#tree [href='#T1']")).to_be_in_viewport()


def test_print_has_every_section_and_cuts_no_figure(visit, news_fit):
    page = visit(size=PAPER)
    page.click("#collapse")
    search(page, "war")
    page.emulate_media(media="print")
    assert listed(page) == list(news_fit.topics.index)
    hidden = "all => all.filter(part => !part.checkVisibility()).length"
    assert page.eval_on_selector_all("section, details > *, .printed, #trends svg", hidden) == 0
    cut = """all => all.filter(part => part.scrollWidth > part.clientWidth + 1
        || part.getBoundingClientRect().right > innerWidth).map(part => part.textContent)"""
    assert page.eval_on_selector_all("td, th, .scroll, .share, pre", cut) == []


@pytest.mark.parametrize(("scheme", "size"), [("light", (1300, 800)), ("dark", PHONE)])
def test_accessibility_and_contrast(visit, scheme, size):
    page = visit("#T1", size=size, color_scheme=scheme)
    expect_open(page, "T1")
    red = int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red < 128) == (scheme == "dark")
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")
    violations = Axe().run(page).response["violations"]
    search(page, "war")
    violations += Axe().run(page, "#topics").response["violations"]
    assert [(found["id"], found["nodes"][0]["html"]) for found in violations] == []


def test_the_marks_of_edits_are_accessible(visit, news_fit, tmp_path):
    edited = news_fit.edit(merge=[["T1.1", "T1.2"]], group={"Both": ["T2", "T3"]})
    page = visit("#T1.1", edited.report(tmp_path / "edited.html"))
    expect_open(page, "T1.1")
    assert Axe().run(page, "#overview, #topics, #trust").response["violations"] == []


def test_without_scripts_the_topics_can_still_be_read(visit):
    page = visit(java_script_enabled=False)
    page.click("#tree [href='#T2']")
    expect(page.locator("article:visible")).to_have_id("T2")


def test_the_command_that_is_copied_gives_the_same_tree(visit, news_fit, ihlda):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy the command").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    program, *arguments = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    shutil.copy(news_fit.corpus.origin["source"], ".")
    assert program == "ihlda" and ihlda(*arguments, "--out", "again").status == 0
    assert_same_draws(ih.load("again"), news_fit)


def test_users_text_stays_text(visit, awkward_fit, tmp_path):
    title, name, column = "</title><script>1</script> & co", '"><img src=x> {{7*7}}', "<i>side</i>"
    metadata = awkward_fit.corpus.metadata.assign(**{column: ["<u>a", "</table>"] * 40})
    fit = replace(awkward_fit, corpus=replace(awkward_fit.corpus, metadata=metadata)).name_topics(
        {"T1": name}
    )
    path = fit.report(tmp_path / "report.html", title=title, min_tokens=0, columns=column)
    assert not re.search("[\x1b\u202e]", path.read_text(encoding="utf-8"))
    page = visit("#T1", path)
    expect_open(page, "T1")
    assert page.title() == page.inner_text("h1") == title and page.inner_text("#T1 h3 bdi") == name
    assert page.get_attribute(".head[href='#T1']", "title").startswith(f"T1 {name}")
    words = page.locator("#T1 ol").first.locator("bdi").all_inner_texts()
    assert words[:8] == list(map(printable, top_words(fit.cut(level=2), 8, "distinctive").loc["T1"]))
    assert search(page, "<img/src") and "<img/src=x" in page.locator(".hit").first.text_content()
    assert [page.locator(tag).count() for tag in ("script", "img", "u", "h3 i")] == [2, 0, 0, 0]
    for text in ("<b>sport", column, "</table>"):
        assert text in page.text_content("main")

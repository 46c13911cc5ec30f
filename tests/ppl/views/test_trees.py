"""The tree as text, figure, DOT and notebook HTML."""

import io
import shutil
import subprocess
import warnings
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ihlda_models.errors import InputError
from ihlda_ppl import views
from ihlda_ppl._util.text import printable
from ihlda_ppl.views.outline import outline


def bushy(make_tables, branches, leaves):
    """A tree with a lone leaf, a chain four levels deep, and then equal branches."""
    tokens = {"root": 500, "T1": 900, "T2": 0, "T2.1": 0, "T2.1.1": 700}
    for i in range(3, 3 + branches):
        tokens |= {f"T{i}": 300} | {f"T{i}.{j + 1}": 100 + i * leaves + j for j in range(leaves)}
    return make_tables(tokens)


def test_text_folds_small_subtrees_and_keeps_the_empty_inner_topic(paper_tree):
    assert views.format_tree(paper_tree, words=2).splitlines() == [
        "topic       subtree  tokens  distinctive words",
        "root (+2)    100.0%   5,000  said film",
        "├─ T1         40.0%       0  film vote",
        "│  ├─ T1.1    30.0%   3,000  goal said",
        "│  └─ T1.2    10.0%   1,000  vote said",
        "└─ T2 (+1)     9.1%     860  film said",
        "",
        "Folded away: 3 topics in subtrees under 100 tokens (1.4% of all tokens).",
    ]
    assert "Folded" not in views.format_tree(paper_tree, min_tokens=0)
    assert "4 topics below level 2 (41.1% of all tokens)" in views.format_tree(paper_tree, level=2)
    assert max(map(len, views.format_tree(paper_tree, width=46).splitlines())) <= 46


def test_a_tiny_corpus_still_shows_its_tree(make_tables):
    tiny = make_tables({"root": 3, "T1": 5, "T2": 1})
    assert "T2" in views.format_tree(tiny)
    assert "T1" not in views.format_tree(tiny, min_tokens=100)


def test_no_control_character_reaches_the_terminal(awkward_fit):
    text = awkward_fit.format_tree(words=99)
    assert all(line.isprintable() for line in text.split("\n"))
    assert r"\x1b[2Jred" in text and r"two\nlines" in text and "Café" in text
    assert printable("می\u200cخواهم") == "می\u200cخواهم"  # a joiner is part of the spelling


def test_no_label_overlaps_another_or_leaves_the_page_at_200_topics(make_tables):
    tables = bushy(make_tables, 13, 14)
    figure = views.plot_tree(tables, words=3, figure=Figure())
    renderer = FigureCanvasAgg(figure).get_renderer()
    texts = figure.axes[0].texts
    assert len(tables.topics) == 200 and set(tables.topics.index) <= {text.get_text() for text in texts}
    assert min(text.get_fontsize() for text in texts) >= 8
    boxes = [text.get_window_extent(renderer) for text in texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    corners = np.array([box.get_points() for box in boxes])
    assert (corners >= 0).all() and (corners <= figure.bbox.size).all()
    assert 0.5 < figure.get_figheight() / figure.get_figwidth() < 3


def test_a_huge_tree_is_folded_further_or_refused(make_tables):
    tables = bushy(make_tables, 30, 50)
    shown = outline(tables, most=300)
    assert len(list(shown.root.walk())) == 300 and "1,235 topics" in shown.notes[0]
    with pytest.raises(InputError, match="raise min_tokens"):
        views.plot_tree(tables, min_tokens=0)


def test_figures_take_words_literally(awkward_fit, make_tables):
    figure = awkward_fit.plot_tree(words=99, figure=Figure())
    figure.savefig(io.BytesIO(), format="svg")  # as mathtext, "$x^$" raises
    assert any("$x^$" in text.get_text() for text in figure.axes[0].texts)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        views.plot_tree(make_tables({"root": 1}, words=["\U0010fff0"]), figure=Figure())
    assert [str(warning.message)[:17] for warning in caught] == ["no installed font"]


@pytest.mark.skipif(shutil.which("dot") is None, reason="Graphviz's dot is not on PATH")
def test_graphviz_draws_every_word_as_it_is(awkward_fit):
    source = views.to_dot(awkward_fit, min_tokens=0, words=99).encode()
    svg = ElementTree.fromstring(
        subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True).stdout
    )
    drawn = " ".join(svg.itertext())
    assert all(printable(word) in drawn for word in awkward_fit.corpus.vocabulary)
    assert len(svg.findall(".//*[@class='edge']")) == len(awkward_fit.topics) - 1


def test_the_notebook_display_has_no_markup_of_the_users(awkward_fit):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(views.to_html(awkward_fit, min_tokens=0, words=99))
    assert tags == {"div", "b", "span", "details", "summary"}
    assert set(awkward_fit.topics.index) <= set(texts)
    assert all(printable(word) in "".join(texts) for word in awkward_fit.corpus.vocabulary)

"""`choose_width`, on planted trees and on corpora with nothing to find."""

import subprocess
import sys

import numpy as np
import pytest
from matplotlib import pyplot
from scipy import sparse

import ihlda_ppl as ih
from benchmarks.planted import has_the_families, planted_corpus
from ihlda_ppl.sizing import MOST_TOKENS_OF_A_DOCUMENT, choose_width, distinctness, sampled
from ppl.support import quick_fit, refusal


@pytest.mark.parametrize(
    ("width", "settings"),
    [
        ((2, 2), {}),
        ((2, 4), {}),
        ((8,), {}),
        ((3, 2, 2), {}),
        ((5, 2), {"uneven": 4}),
        ((4, 3), {"documents": 800, "length": 15}),
    ],
)
def test_planted_widths_are_found(width, settings):
    choice = choose_width(planted_corpus(width, 0, **settings), len(width) + 1)
    assert choice.width == width and all(choice.stands_out)
    assert tuple(choice.table.query("chosen")["width"]) == width


def test_the_chosen_widths_give_the_families_back_where_wrong_ones_do_not():
    corpus = planted_corpus((3, 2), 0, documents=120, length=40)
    for width, expected in ((choose_width(corpus).width, True), ((2, 3), False)):
        assert has_the_families(quick_fit(corpus, width=width, chains=1, warmup=50), (3, 2)) == expected


def test_levels_below_the_planted_tree_are_said_to_be_needless():
    choice = choose_width(planted_corpus((4,), 0, stray=0), depth=4)
    assert (choice.width, choice.stands_out) == ((4, 2, 2), (True, False, False))
    (note,) = choice.notes
    assert "level 3 or below" in note and "depth=2" in note and note in str(choice)


def test_a_width_beyond_the_largest_tried_falls_back_on_the_default():
    choice = choose_width(planted_corpus((12,), 0), 2, max_width=7)
    assert (choice.width, choice.stands_out) == ((6,), (False,))
    assert "No width stands out at level 2, so 6 is used" in choice.notes[0]


@pytest.mark.parametrize(
    "documents",
    [
        [["a"]],
        [["a", "b"], ["c", "d"]],
        [["a", "a"]] * 40,
        [["a", "b", "c"]] * 40,
        [[f"a{n}", f"b{n}"] for n in range(40)],
        np.random.default_rng(0).integers(100, size=(200, 30)).astype(str).tolist(),
    ],
    ids=["one token", "two documents", "one word", "one text", "no shared word", "noise"],
)
def test_a_corpus_without_groups_gets_the_least_width_and_says_so(documents):
    choice = choose_width(documents)
    assert (choice.width, choice.stands_out) == ((2, 2), (False, False)) and choice.table.empty
    assert "too few or too alike" in str(choice)
    figure = choice.plot()
    assert figure.texts[0].get_text() == choice.notes[0]
    pyplot.close(figure)


def test_the_root_alone_has_no_width(small_corpus):
    choice = choose_width(small_corpus, 1)
    assert choice.width == () and "root alone" in str(choice)
    assert ih.ModelSpec(1, choice.width).tree.size == 1


def test_the_seed_decides_the_sample():
    corpus = planted_corpus((3,), 0)
    first, again, other = (choose_width(corpus, 2, max_documents=100, seed=seed) for seed in (0, 0, 1))
    assert first.table.equals(again.table) and not first.table.equals(other.table)
    assert first.width == other.width == (3,) and "100 of the 300 documents" in first.notes[-1]


def test_the_sample_is_bounded_in_documents_and_tokens():
    corpus = planted_corpus((2,), 0, documents=20, length=1000)
    counts = sampled(corpus.words, corpus.offsets, 5, np.random.default_rng(0))
    assert counts.sum(axis=1).tolist() == [MOST_TOKENS_OF_A_DOCUMENT] * 5


@pytest.mark.parametrize("sizes", [(200, 200), (380, 20)])
def test_distinctness_is_the_share_of_unshared_tokens_whatever_the_sizes(sizes):
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], sizes)
    words = np.array([[0.35, 0.35, 0.3, 0], [0.35, 0.35, 0, 0.3]])
    counts = sparse.csr_array(rng.multinomial(50, words[groups]))
    error = 0.5 * np.sqrt(0.3 * 0.7 / 50 * np.sum(1 / np.array(sizes)))
    assert distinctness(counts, groups, 2) == pytest.approx(0.3, abs=3 * error)


def test_the_plot_shows_the_table(small_corpus):
    choice = choose_width(small_corpus)
    figure = choice.plot()
    for panel, (level, rows) in zip(figure.axes, choice.table.groupby("level"), strict=True):
        assert panel.get_title() == f"Level {level}: 2 stands out"
        assert np.array_equal(panel.lines[0].get_xydata(), rows[["width", "distinctness"]])
    pyplot.close(figure)


@pytest.mark.parametrize(
    "mistake",
    [{"depth": None}, {"depth": 0}, {"depth": 2.5}, {"max_width": 1000}, {"max_documents": 0}, {"seed": -1}],
)
def test_a_bad_argument_is_named_before_the_corpus_is_read(mistake):
    assert f"{next(iter(mistake))} must be" in refusal(choose_width, "no such file", **mistake)


def test_it_needs_neither_jax_nor_numba():
    program = (
        "import sys; from ihlda_ppl.sizing import choose_width;"
        "assert choose_width([['a', 'b'] * 3, ['c', 'd'] * 3] * 10, 2).stands_out == (True,);"
        "assert not {'jax', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

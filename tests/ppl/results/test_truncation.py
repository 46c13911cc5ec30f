"""The note on caps. The corpus is planted with two themes, and two subthemes in each."""

import pytest

from ppl.support import quick_fit


def test_a_full_tree_of_the_true_shape_has_no_note(small_fit):
    assert len(small_fit.topics) == small_fit.spec.tree.size
    assert small_fit.truncation_notes() == []


@pytest.mark.parametrize("shape", [{"depth": 2, "width": 1}, {"depth": 2}, {"width": 1}])
def test_a_tree_that_is_too_small_names_its_mixed_topics(small_corpus, shape):
    fit = quick_fit(small_corpus, chains=1, warmup=30, **shape)
    (note,) = fit.truncation_notes()
    assert any(repr(topic) in note for topic in fit.topics.index[fit.topics["share"] > 0.3])
    assert "Raise width or depth" in note
    assert note in str(fit) and "too small" in fit._repr_html_()


@pytest.mark.parametrize("shape", [{"depth": 1}, {"depth": None, "width": 1}, {"depth": 2, "width": None}])
def test_no_cap_is_blamed_where_a_topic_could_divide_or_no_tree_was_asked_for(small_corpus, shape):
    assert quick_fit(small_corpus, chains=1, warmup=0, draws=1, **shape).truncation_notes() == []

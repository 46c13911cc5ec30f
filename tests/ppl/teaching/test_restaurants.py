import pytest
from matplotlib.figure import Figure

import ihlda_ppl as ih
from ihlda_ppl.teaching.restaurants import plot_restaurants


@pytest.mark.parametrize("root", ["learned", "unigram"])
def test_every_token_has_a_seat_and_every_table_below_a_restaurant_sends_one_customer(root):
    _, draw = ih.Simulator(ih.ModelSpec(3, 2, root=root, fixed={"alpha": 3}), 0).joint([6, 6], n_words=3)
    ax = plot_restaurants(draw.tables, ["a", "$^$", "c"], Figure().subplots())
    ax.figure.draw_without_rendering()
    tokens, sent = (len(dots.get_offsets()) for dots in ax.collections)
    above = int(root == "unigram")  # the levels that are no restaurants
    assert tokens == sum(len(topic) >= above for topic in draw.topics)
    assert 0 < sent == sum(len(sizes) for (topic, _), sizes in draw.tables.items() if len(topic) > above)
    assert len(ax.lines) == sent


@pytest.mark.parametrize("tables", [{}, {((), 0): [1] * 61}])
def test_a_seating_that_cannot_be_drawn_is_refused(tables):
    with pytest.raises(ih.InputError, match="1 to 60 tables"):
        plot_restaurants(tables, ["a"])

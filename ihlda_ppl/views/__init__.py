"""A fit as text, figures, files and a page. The functions here take any tree, such as `fit.cut(level=2)`."""

from ihlda_ppl.views.rankings import top_words
from ihlda_ppl.views.trees import format_tree, plot_tree, to_dot, to_html

__all__ = ["format_tree", "plot_tree", "to_dot", "to_html", "top_words"]

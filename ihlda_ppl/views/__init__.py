"""A fit as text, figures, files and a page. The functions here take any tree, such as `fit.cut(level=2)`."""

from ihlda_ppl.views.dot import to_dot
from ihlda_ppl.views.figure import plot_tree
from ihlda_ppl.views.notebook import to_html
from ihlda_ppl.views.terminal import format_tree
from ihlda_ppl.views.words import top_words

__all__ = ["format_tree", "plot_tree", "to_dot", "to_html", "top_words"]

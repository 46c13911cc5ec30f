"""Ways to read a fit: words, documents, smaller trees, and the tree as text, figure, DOT and HTML."""

from ihlda_ppl.analysis.groups import prevalence
from ihlda_ppl.results.merging import cut
from ihlda_ppl.views.documents import top_documents
from ihlda_ppl.views.dot import to_dot
from ihlda_ppl.views.figure import plot_tree
from ihlda_ppl.views.notebook import to_html
from ihlda_ppl.views.terminal import format_tree
from ihlda_ppl.views.words import top_words

__all__ = ["cut", "format_tree", "plot_tree", "prevalence", "to_dot", "to_html", "top_documents", "top_words"]

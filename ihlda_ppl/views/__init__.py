"""Ways to read a fit: words, documents, smaller trees, and the tree as text, figure, DOT and HTML.

Names load on first use, so that the command line can print an error with `views.text` and little else.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ihlda_ppl.views.documents import top_documents
    from ihlda_ppl.views.dot import to_dot
    from ihlda_ppl.views.figure import plot_tree
    from ihlda_ppl.views.groups import prevalence
    from ihlda_ppl.views.merging import cut
    from ihlda_ppl.views.notebook import to_html
    from ihlda_ppl.views.terminal import format_tree
    from ihlda_ppl.views.words import top_words

__all__ = ["cut", "format_tree", "plot_tree", "prevalence", "to_dot", "to_html", "top_documents", "top_words"]

_MODULES = {
    "cut": "merging",
    "format_tree": "terminal",
    "plot_tree": "figure",
    "prevalence": "groups",
    "to_dot": "dot",
    "to_html": "notebook",
    "top_documents": "documents",
    "top_words": "words",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

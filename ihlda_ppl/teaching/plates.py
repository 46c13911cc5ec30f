"""A NumPyro program's plate diagram, as a picture where Graphviz is installed and as text anywhere."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpyro import handlers
from numpyro.infer.inspect import generate_graph_specification, get_model_relations, render_graph


@dataclass(frozen=True, repr=False)
class PlateDiagram:
    """A notebook shows the picture, or the text if there is none."""

    text: str
    png: bytes | None

    def __repr__(self) -> str:
        missing = "\n\nFor a picture, install Graphviz's `dot` and the Python package graphviz."
        return self.text + ("" if self.png else missing)

    def _repr_png_(self) -> bytes | None:
        return self.png


def plate_diagram(model: Callable[..., Any], *arguments: Any, **keywords: Any) -> PlateDiagram:
    """What `numpyro.render_model` draws for `model(*arguments, **keywords)`, less the deterministic sites."""
    random_sites = handlers.block(model, hide_fn=lambda site: site["type"] == "deterministic")
    relations = get_model_relations(random_sites, arguments, keywords)
    lines = []
    for name, parents in relations["sample_sample"].items():
        plates = "".join(f" [{plate}]" for plate, names in relations["plate_sample"].items() if name in names)
        lines.append(name + plates + (f" <- {', '.join(parents)}" if parents else ""))
    return PlateDiagram("\n".join(lines), _picture(relations))


def _picture(relations: dict[str, Any]) -> bytes | None:
    try:
        import graphviz
    except ImportError:
        return None
    graph = render_graph(generate_graph_specification(relations))
    graph.attr(dpi="70")
    try:
        return graph.pipe(format="png", quiet=True)
    except (graphviz.ExecutableNotFound, graphviz.CalledProcessError):
        return None

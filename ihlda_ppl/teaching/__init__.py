"""What the lessons in `notebooks/` draw with: stick diagrams, a slice sampler's step, and plate diagrams."""

from ihlda_ppl.teaching.plates import PlateDiagram, plate_diagram
from ihlda_ppl.teaching.slice_diagram import plot_slice
from ihlda_ppl.teaching.stick_diagram import plot_sticks, stick_layout
from ihlda_ppl.teaching.sticks import Sticks, regular_tree, sticks_of

__all__ = [
    "PlateDiagram",
    "Sticks",
    "plate_diagram",
    "plot_slice",
    "plot_sticks",
    "regular_tree",
    "stick_layout",
    "sticks_of",
]

"""ihLDA, the scale-invariant infinite hierarchical topic model.

>>> import ihlda_ppl as ih
>>> fit = ih.fit("articles.csv")  # doctest: +SKIP

Names are imported on first use, so that the command line starts without loading JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ihlda_ppl.front.fit import Fit as Fit
    from ihlda_ppl.saving.folder import load as load

__version__ = "0.1.0"

_HOMES = {
    "ihlda_ppl.corpus": ("Corpus", "read_corpus"),
    "ihlda_ppl.demo": ("demo_corpus",),
    "ihlda_ppl.front.fitting": ("fit",),
    "ihlda_ppl.front.fit": ("Fit",),
    "ihlda_ppl.results.tables": ("Tables",),
    "ihlda_ppl.sampling.run": ("RunStopped",),
    "ihlda_ppl.saving.folder": ("load",),
    "ihlda_ppl.validation.checking": ("check",),
    "ihlda_ppl.validation.simulation": ("simulate",),
    "ihlda_inference.kernel": ("IhLDAKernel",),
    "ihlda_inference.eager": ("eager", "one_after_another"),
    "ihlda_inference.readout.convert": ("draw_from_state", "state_from_draw"),
    "ihlda_inference.readout.conditional": ("token_conditional",),
    "ihlda_models.enumeration": ("enumerate_given_sticks",),
    "ihlda_models.tree": ("topic_id",),
    "ihlda_models": (
        "Counts",
        "Documents",
        "Draw",
        "InputError",
        "ModelSpec",
        "Simulator",
        "collapsed_model",
        "counts_from_draw",
        "generative_model",
        "log_joint",
        "to_gumbel",
    ),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOME_OF[name]), name)


def __dir__() -> list[str]:
    return __all__

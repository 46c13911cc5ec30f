"""ihLDA, the scale-invariant infinite hierarchical topic model.

>>> import ihlda_ppl as ih
>>> fit = ih.fit("articles.csv")  # doctest: +SKIP

Names are imported on first use, so that the command line starts without loading JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ihlda_ppl._util.version import __version__ as __version__

if TYPE_CHECKING:
    from ihlda_inference.convert import draw_from_state as draw_from_state
    from ihlda_inference.convert import state_from_draw as state_from_draw
    from ihlda_inference.eager import eager as eager
    from ihlda_inference.eager import one_after_another as one_after_another
    from ihlda_inference.kernel import IhLDAKernel as IhLDAKernel
    from ihlda_inference.tokens.conditional import token_conditional as token_conditional
    from ihlda_models import Counts as Counts
    from ihlda_models import Documents as Documents
    from ihlda_models import Draw as Draw
    from ihlda_models import InputError as InputError
    from ihlda_models import ModelSpec as ModelSpec
    from ihlda_models import Simulator as Simulator
    from ihlda_models import collapsed_model as collapsed_model
    from ihlda_models import counts_from_draw as counts_from_draw
    from ihlda_models import covariate_model as covariate_model
    from ihlda_models import generative_model as generative_model
    from ihlda_models import log_joint as log_joint
    from ihlda_models import marginal_model as marginal_model
    from ihlda_models import observe_counts as observe_counts
    from ihlda_models import response_model as response_model
    from ihlda_models import sample_dirichlet_words as sample_dirichlet_words
    from ihlda_models import sample_document_trees as sample_document_trees
    from ihlda_models import to_gumbel as to_gumbel
    from ihlda_models.enumeration import enumerate_given_sticks as enumerate_given_sticks
    from ihlda_models.tree import topic_id as topic_id
    from ihlda_ppl.corpus import Corpus as Corpus
    from ihlda_ppl.corpus import read_corpus as read_corpus
    from ihlda_ppl.demo import demo_corpus as demo_corpus
    from ihlda_ppl.front.estimator import IhLDA as IhLDA
    from ihlda_ppl.front.fit import Fit as Fit
    from ihlda_ppl.front.fit import load as load
    from ihlda_ppl.front.fitting import fit as fit
    from ihlda_ppl.front.running import RunStopped as RunStopped
    from ihlda_ppl.results.pooled import Pooled as Pooled
    from ihlda_ppl.results.sites import init_to_fit as init_to_fit
    from ihlda_ppl.results.sites import posterior_samples as posterior_samples
    from ihlda_ppl.results.tables import Tables as Tables
    from ihlda_ppl.scoring.comparison import compare as compare
    from ihlda_ppl.sizing.choosing import choose_width as choose_width
    from ihlda_ppl.validation.checking import check as check
    from ihlda_ppl.validation.simulation import simulate as simulate

_HOMES = {
    "ihlda_ppl.corpus": ("Corpus", "read_corpus"),
    "ihlda_ppl.demo": ("demo_corpus",),
    "ihlda_ppl.front.estimator": ("IhLDA",),
    "ihlda_ppl.front.fitting": ("fit",),
    "ihlda_ppl.front.fit": ("Fit", "load"),
    "ihlda_ppl.results.pooled": ("Pooled",),
    "ihlda_ppl.scoring.comparison": ("compare",),
    "ihlda_ppl.sizing.choosing": ("choose_width",),
    "ihlda_ppl.results.sites": ("init_to_fit", "posterior_samples"),
    "ihlda_ppl.results.tables": ("Tables",),
    "ihlda_ppl.front.running": ("RunStopped",),
    "ihlda_ppl.validation.checking": ("check",),
    "ihlda_ppl.validation.simulation": ("simulate",),
    "ihlda_inference.kernel": ("IhLDAKernel",),
    "ihlda_inference.eager": ("eager", "one_after_another"),
    "ihlda_inference.convert": ("draw_from_state", "state_from_draw"),
    "ihlda_inference.tokens.conditional": ("token_conditional",),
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
        "covariate_model",
        "generative_model",
        "log_joint",
        "marginal_model",
        "observe_counts",
        "response_model",
        "sample_dirichlet_words",
        "sample_document_trees",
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

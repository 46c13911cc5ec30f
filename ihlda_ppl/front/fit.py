"""`Fit`: a run's chains, and the ways to read them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ihlda_inference.readout.estimates import OccupiedTree
from ihlda_inference.state.records import UNBOUNDED
from ihlda_inference.state.storage import adopt, apply_step
from ihlda_inference.tokens.gibbs import sweep
from ihlda_models.draw import Documents
from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec, require_count
from ihlda_ppl import views
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.tables import Tables, make_tables, topics_table, truncation_notes
from ihlda_ppl.sampling import history
from ihlda_ppl.sampling.chain import Chain
from ihlda_ppl.sampling.limits import require_between
from ihlda_ppl.sampling.settings import Settings
from ihlda_ppl.saving.layout import CHECKPOINT_SECONDS

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

    from ihlda_inference.steps import Step
    from ihlda_inference.sticks.nuts.program import Model
    from ihlda_ppl.diagnostics import Diagnosis


def documents_of(corpus: Corpus) -> Documents:
    return Documents(corpus.words, corpus.offsets, len(corpus.vocabulary))


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model. `fit` makes one, and `load` opens a saved one.

    `topics`, `topic_word` and `doc_topic` describe the final state of `best_chain`; `trace` holds all chains.
    """

    corpus: Corpus
    heldout: Corpus | None
    spec: ModelSpec
    settings: Settings
    chains: list[Chain]
    model: Model | None = None
    holdout: float | None = None
    unsaved: tuple[str, ...] = ()
    """Arguments of `fit` that were code, and so did not survive saving."""
    unsaved_priors: tuple[str, ...] = ()
    """The hyperparameters whose priors were."""
    _tables: dict[int, Tables] = field(default_factory=dict, init=False)

    # The final state

    @cached_property
    def best_chain(self) -> int:
        """The chain whose final state best predicts each token from all the others."""
        if len(self.chains) == 1:
            return 0
        return int(
            np.argmax([apply_step(adopt(chain.state.latent, UNBOUNDED), sweep)[1] for chain in self.chains])
        )

    def _chain_number(self, chain: int | None) -> int:
        if chain is None:
            return self.best_chain
        if require_count("chain", chain, 0) >= len(self.chains):
            raise InputError(f"chain must be below {len(self.chains)}, counting from 0; got {chain}")
        return int(chain)

    def _tree(self, chain: int | None) -> OccupiedTree:
        return OccupiedTree(self.chains[self._chain_number(chain)].state.latent)

    def tables(self, chain: int | None = None) -> Tables:
        """The three tables of any chain's final state."""
        number = self._chain_number(chain)
        if number not in self._tables:
            self._tables[number] = make_tables(self._tree(number), self.corpus)
        return self._tables[number]

    @cached_property
    def topics(self) -> pd.DataFrame:
        """The topics with a token in their subtree, in tree order, with their counts and base sticks."""
        return topics_table(self._tree(None))

    @property
    def topic_word(self) -> pd.DataFrame:
        """p(word | topic), topics × words."""
        return self.tables().topic_word

    @property
    def doc_topic(self) -> pd.DataFrame:
        """p(topic | document), documents × topics. An unlisted topic's mass goes to an ancestor."""
        return self.tables().doc_topic

    def truncation_notes(self) -> list[str]:
        """Sentences on where depth and width, not the data, set the size of the tree."""
        return truncation_notes(self.spec, self.topics)

    def transform(
        self, documents: Any, *, sweeps: int = 50, seed: int = 0, **read_options: Any
    ) -> pd.DataFrame:
        """p(topic | document) for unseen documents, read with the run's own preprocessing.

        `attrs["known"]` and `attrs["unknown"]` count each one's tokens inside and outside the vocabulary.
        A document with no known word gets the base tree's proportions.
        """
        sweeps, seed = require_between("sweeps", sweeps, 1), require_count("seed", seed, 0)
        new = self.corpus.align(documents, **read_options)
        values = self._tree(None).fold_in(new.words, new.offsets, sweeps, seed)
        table = pd.DataFrame(values, pd.Index(new.ids, name="document"), self.topics.index, copy=False)
        table.attrs["known"] = dict(zip(new.ids, np.diff(new.offsets).tolist(), strict=True))
        table.attrs["unknown"] = dict(zip(new.ids, new.unknown, strict=True))
        return table

    # The draws

    @property
    def n_draws(self) -> int:
        """The draws that every chain has. Fewer than `settings.draws` if the run was stopped."""
        return min(history.count_draws(chain.history) for chain in self.chains)

    @cached_property
    def trace(self) -> xr.DataTree:
        from ihlda_ppl.results.trace import make_trace

        return make_trace(
            self.spec, [chain.history for chain in self.chains], self.n_draws, self.corpus.words
        )

    def assignments(self, chain: int = 0) -> np.ndarray:
        """Topic ids, draws × tokens. Ids follow each draw's own stick order, and tokens the input's order."""
        if not self.settings.keep_assignments:
            raise InputError("assignments were not kept: fit with keep_assignments=True")
        return history.assignments(
            self.chains[self._chain_number(chain)].history, self.n_draws, self.corpus.n_tokens
        )

    def topic_draws(self, chain: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
        """A row for each of the 100 heaviest subtrees of each draw, and a unit vector for its words."""
        return history.topic_draws(self.chains[self._chain_number(chain)].history, self.n_draws)

    def diagnose(self, **options: Any) -> Diagnosis:
        """Convergence diagnostics, a verdict in plain words, and each topic's stability across chains."""
        from ihlda_ppl.diagnostics import diagnose

        return diagnose(self, **options)

    def evaluate(self, heldout: Any = None, **options: Any) -> dict[str, Any]:
        """Held-out perplexity, the poster's tree scores, coherence, and agreement with labels."""
        from ihlda_ppl.scoring.evaluation import evaluate

        return evaluate(self, heldout, **options)

    # Keeping and continuing

    def describe(self) -> dict[str, Any]:
        """The arguments that reproduce the run, as JSON values."""
        from ihlda_ppl.saving.arguments import describe

        return describe(self)

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Writes the run for `load`. A run that is there already is replaced only with `force`."""
        from ihlda_ppl.saving.writer import RunWriter

        with RunWriter(folder, force) as writer:
            writer.write(self)

    def resume(
        self,
        draws: int | None = None,
        *,
        max_nodes: int | None = None,
        max_trace_gb: float | None = None,
        priors: Mapping[str, Any] | None = None,
        model: Model | None = None,
        moves: Sequence[str | Step] | None = None,
        out: str | PathLike[str] | None = None,
        force: bool = False,
        checkpoint_seconds: float = CHECKPOINT_SECONDS,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> Fit:
        """A new, longer fit: the planned draws, if the run was stopped, and `draws` more.

        The draws equal those of one unbroken run. Pass `priors`, `model` and `moves` again if `unsaved`
        names them. The other arguments are those of `fit`.
        """
        from ihlda_ppl.front.fitting import complete
        from ihlda_ppl.front.resuming import extended
        from ihlda_ppl.saving.writer import RunWriter

        planned = extended(
            self,
            draws,
            max_nodes=max_nodes,
            max_trace_gb=max_trace_gb,
            priors=priors,
            model=model,
            moves=moves,
        )
        with nullcontext() if out is None else RunWriter(out, force) as writer:
            return complete(planned, writer, checkpoint_seconds, executor, progress)

    # Views: `ihlda_ppl.views` documents their arguments

    def top_words(self, *arguments: Any, **options: Any) -> pd.DataFrame:
        """Each topic's most probable or most distinctive words."""
        return views.top_words(self, *arguments, **options)

    def top_documents(self, *arguments: Any, **options: Any) -> pd.DataFrame:
        """Each topic's most representative documents."""
        return views.top_documents(self, *arguments, **options)

    def cut(self, *arguments: Any, **options: Any) -> Tables:
        """The three tables of a smaller tree, cut by level or size, with mass conserved."""
        return views.cut(self, *arguments, **options)

    def prevalence(self, *arguments: Any, **options: Any) -> pd.DataFrame:
        """Topic shares by the values of a metadata column."""
        return views.prevalence(self, *arguments, **options)

    def format_tree(self, *arguments: Any, **options: Any) -> str:
        return views.format_tree(self, *arguments, **options)

    def plot_tree(self, *arguments: Any, **options: Any) -> Figure:
        return views.plot_tree(self, *arguments, **options)

    def export(self, folder: str | PathLike[str], *arguments: Any, **options: Any) -> list[Path]:
        """Writes CSV tables, JSON, DOT, figures and the trace. Returns their paths."""
        from ihlda_ppl.views.export import export

        return export(self, Path(folder), *arguments, **options)

    def report(self, path: str | PathLike[str], **options: Any) -> Path:
        """Writes one offline HTML file."""
        from ihlda_ppl.views.report import write_report

        return write_report(self, Path(path), **options)

    def __str__(self) -> str:
        return "\n".join([self.format_tree(), *self.truncation_notes()])

    def __repr__(self) -> str:
        sizes = f"{len(self.topics)} topics, chains={len(self.chains)}, draws={self.n_draws}"
        return f"Fit({sizes}, {self.corpus!r})"

    def _repr_html_(self) -> str:
        return views.to_html(self, notes=self.truncation_notes())

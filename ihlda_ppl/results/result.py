"""`Result`: the data of a run. Diagnostics, scores and views are functions of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from ihlda_inference.readout.estimates import OccupiedTree
from ihlda_inference.state.records import UNBOUNDED
from ihlda_inference.state.storage import adopt, apply_step
from ihlda_inference.sticks.nuts.program import Model
from ihlda_inference.tokens.gibbs import sweep
from ihlda_models.draw import Documents
from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec, require_count
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.caps import truncation_notes
from ihlda_ppl.results.tables import Tables, make_tables, topics_table
from ihlda_ppl.results.trace import make_trace
from ihlda_ppl.sampling import history
from ihlda_ppl.sampling.chain import Chain
from ihlda_ppl.sampling.limits import require_between
from ihlda_ppl.sampling.settings import Settings


def documents_of(corpus: Corpus) -> Documents:
    return Documents(corpus.words, corpus.offsets, len(corpus.vocabulary))


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A run's chains, and the tables and trace that are read off them.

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
        """A sentence if depth and width are plainly too small for the corpus, and otherwise none."""
        return list(self._truncation_notes)

    @cached_property
    def _truncation_notes(self) -> list[str]:
        tree = self._tree(None)
        return truncation_notes(self.spec, self.topics, self.corpus, tree.number_of_slot[tree.state.topics])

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


AnyResult = TypeVar("AnyResult", bound=Result)
"""Lets a function hand back the subclass that it was given."""

"""ArviZ's groups `observed_data`, `prior_predictive` and `posterior_predictive`."""

import math

import numpy as np
import xarray as xr

from ihlda_models.forward import Simulator
from ihlda_ppl.diagnostics.discrepancies import count_matrix
from ihlda_ppl.diagnostics.replicates import Replicator
from ihlda_ppl.results.result import Result, documents_of

REPLICATES = 100
MOST_WORDS = 50_000_000
"""In all replicates of the corpus together, unless one for each chain needs more."""
MOST_DOCUMENTS, MOST_TOKENS = 100, 50
"""`distinct_words` is counted in a random excerpt of this size, so its cost is the same for any corpus."""


class PredictiveGroups:
    """The corpus and its replicates, as `words` by token and `distinct_words` by document."""

    def __init__(self, fit: Result, rng: np.random.Generator) -> None:
        self._fit, corpus = fit, fit.corpus
        chosen = np.sort(rng.permutation(np.flatnonzero(np.diff(corpus.offsets)))[:MOST_DOCUMENTS])
        # A document's tokens are exchangeable, so a random few of them are a shorter document of the model.
        self._excerpts = [
            rng.permutation(corpus.words[corpus.offsets[j] : corpus.offsets[j + 1]])[:MOST_TOKENS]
            for j in chosen
        ]
        self._lengths, self._ids = list(map(len, self._excerpts)), [corpus.ids[j] for j in chosen]

    def _distinct(self, words: np.ndarray) -> np.ndarray:
        return np.diff(count_matrix(words, np.array(self._lengths), len(self._fit.corpus.vocabulary)).indptr)

    def observed_data(self) -> xr.Dataset:
        distinct = self._distinct(np.concatenate(self._excerpts))
        variables = {"words": ("token", self._fit.corpus.words), "distinct_words": ("document", distinct)}
        return xr.Dataset(variables, {"document": self._ids})

    def prior_predictive(self, rng: np.random.Generator) -> xr.Dataset:
        """It has no `words`: a learned root's prior treats all words alike."""
        simulator, base = Simulator(self._fit.spec, rng), documents_of(self._fit.corpus).root_base("unigram")
        corpora = (simulator.joint(self._lengths, len(base), base)[0] for _ in range(REPLICATES))
        distinct = [[self._distinct(corpus.words) for corpus in corpora]]
        return xr.Dataset(
            {"distinct_words": (("chain", "draw", "document"), distinct)},
            {"chain": [0], "draw": np.arange(REPLICATES), "document": self._ids},
        )

    def posterior_predictive(self, rng: np.random.Generator) -> xr.Dataset:
        """`words` follows the kept draws. `distinct_words` needs seatings, so it follows final states."""
        fit, kept = self._fit, self._fit.kept_draws
        n_kept, n_tokens = len(kept.numbers), fit.corpus.n_tokens
        affordable = max(MOST_WORDS // (n_tokens * kept.n_chains), 1)
        n_draws = min(n_kept, math.ceil(REPLICATES / kept.n_chains), affordable)
        places = np.linspace(n_kept - 1, 0, n_draws).round().astype(int)[::-1]
        documents = np.repeat(np.arange(len(fit.corpus)), np.diff(fit.corpus.offsets))

        words, distinct = np.empty((kept.n_chains, n_draws, n_tokens), np.int32), []
        for number, chain in enumerate(fit.chains):
            for row, draw in zip(words[number], number * n_kept + places, strict=True):
                topics = _choose(kept.trees[draw].doc_topic(), documents, rng)
                row[:] = _choose(kept.topic_word(draw), topics, rng)
            replicator = Replicator(fit.spec, chain.state.latent, rng)
            distinct.append([self._distinct(replicator.words(self._lengths)) for _ in places])
        return xr.Dataset(
            {
                "words": (("chain", "draw", "token"), words),
                "distinct_words": (("chain", "draw", "document"), distinct),
            },
            {"chain": np.arange(kept.n_chains), "draw": kept.numbers[places], "document": self._ids},
        )


def _choose(probabilities: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A column from each of these rows. Rows sum to 1, so row i takes up [i, i + 1) of the running sum."""
    n_columns = probabilities.shape[1]
    cells = probabilities.cumsum().searchsorted(rows + rng.random(len(rows)), side="right")
    return np.clip(cells - rows * n_columns, 0, n_columns - 1)

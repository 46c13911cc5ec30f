"""The pooled tree: the kept draws of all chains, under the ids of one state's topics."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd
import xarray as xr

from ihlda_models.errors import InputError
from ihlda_models.spec import require_choice
from ihlda_ppl._util.text import counted, percent
from ihlda_ppl.results.alignment import Profile, align
from ihlda_ppl.results.kept_draws import KeptDraws
from ihlda_ppl.results.names import with_names
from ihlda_ppl.results.support import RELIABLE as RELIABLE
from ihlda_ppl.results.support import Trial, estimate_support

INTERVAL = 0.9
FEW_DRAWS = 20
"""With fewer in all, an interval says little."""
MOST_BYTES = 256_000_000
"""Of the tables in `Pooled.draws`, unless one draw of each chain needs more."""


class Pooled:
    """Posterior means and intervals for the topics of `fit.topics`, from all kept draws of all chains.

    Each draw's topics are matched with the listed ones. One with no match gives its mass to a listed
    ancestor, so no mass is lost. `Fit.pooled` makes this, and each table is computed when first read.

    >>> fit.pooled().topics.index.equals(fit.topics.index)
    True
    """

    def __init__(self, listed: pd.DataFrame, profile: Profile, chain: int, kept: KeptDraws) -> None:
        self._listed, self._members, self._kept = listed, profile.members, kept
        self.n_chains, self.n_draws = kept.n_chains, len(kept.numbers)
        """The chains, and the draws of each that are pooled."""
        self.names: Mapping[str, str] = {}
        self._alignments, trials = [], [Trial(profile) for _ in range(self.n_chains)]
        for number, draw in enumerate(map(Profile, kept.trees)):
            self._alignments.append(alignment := align(profile, draw))
            trials[number // self.n_draws].add(draw, alignment)
        self._support = estimate_support(trials, chain)

    def _sums(self, name: str) -> np.ndarray:
        """[draw, topic] A field of the draws' topics, added up where their mass goes."""
        return np.array(
            [
                np.bincount(alignment.destinations, tree.topics[name], len(self._listed))
                for tree, alignment in zip(self._kept.trees, self._alignments, strict=True)
            ]
        )

    @cached_property
    def _tokens(self) -> np.ndarray:
        return self._sums("tokens")

    @cached_property
    def _found(self) -> np.ndarray:
        found = np.zeros(self._tokens.shape, bool)
        for row, alignment in zip(found, self._alignments, strict=True):
            row[alignment.destinations[alignment.matched]] = True
        return found

    def _shares(self) -> dict[str, np.ndarray]:
        total = self._kept.corpus.n_tokens
        return {"share": self._tokens / total, "subtree_share": self._tokens @ self._members / total}

    @property
    def topics(self) -> pd.DataFrame:
        """The rows of `fit.topics`, with means, 90% intervals of the subtrees' shares, and support."""
        return with_names(self._topics, self.names)

    @cached_property
    def _topics(self) -> pd.DataFrame:
        shares = self._shares()
        low, high = np.quantile(shares["subtree_share"], _tails(INTERVAL), axis=0)
        return self._listed[["parent", "level"]].assign(
            tokens=self._tokens.mean(axis=0),
            subtree_tokens=(self._tokens @ self._members).mean(axis=0),
            **{name: values.mean(axis=0) for name, values in shares.items()},
            subtree_low=low,
            subtree_high=high,
            presence=self._found.mean(axis=0),
            **self._support,
        )

    @cached_property
    def unmatched_share(self) -> float:
        """The mean share of the tokens whose topic has no match, and that went to an ancestor."""
        pairs = zip(self._kept.trees, self._alignments, strict=True)
        tokens = [tree.topics["tokens"][~alignment.matched].sum() for tree, alignment in pairs]
        return float(np.mean(tokens) / self._kept.corpus.n_tokens)

    def merged(self, draw: int, doc_topic: np.ndarray) -> np.ndarray:
        """[document, listed topic] from [document, topic of that draw]. Draws count on through the chains."""
        return doc_topic @ self._alignments[draw].merging(len(self._listed))

    def _words(self, draw: int) -> tuple[np.ndarray, np.ndarray]:
        """The listed topics that the draw has, and their words in it."""
        destinations, matched = self._alignments[draw]
        return destinations[matched], self._kept.topic_word(draw)[matched]

    def _documents(self, draw: int) -> np.ndarray:
        return self.merged(draw, self._kept.trees[draw].doc_topic())

    @cached_property
    def topic_word(self) -> pd.DataFrame:
        """p(word | topic), topics × words: the mean over the draws that have the topic."""
        words = self._kept.words
        total = np.zeros((len(self._listed), len(words)))
        for topics, rows in map(self._words, range(len(self._alignments))):
            total[topics] += rows
        return pd.DataFrame(total / self._found.sum(axis=0)[:, None], self._listed.index, words, copy=False)

    @cached_property
    def doc_topic(self) -> pd.DataFrame:
        """p(topic | document), documents × topics: the mean over all draws."""
        draws = range(len(self._alignments))
        mean = sum(map(self._documents, draws)) / len(draws)
        return pd.DataFrame(mean, self._kept.documents, self._listed.index, copy=False)

    @cached_property
    def draws(self) -> xr.DataTree:
        """For ArviZ. Its `posterior` has `share`, `subtree_share`, `found`, `topic_word` and `doc_topic`.

        Where a draw lacks a topic, `found` is False, its own share is 0, and its words are the pooled ones.
        """
        kept, n_topics = self._kept, len(self._listed)
        a_draw = 4 * self.n_chains * n_topics * (len(kept.words) + len(kept.documents))
        places = np.arange(self.n_draws)[::-1][:: math.ceil(self.n_draws / max(MOST_BYTES // a_draw, 1))][
            ::-1
        ]
        chosen = np.arange(self.n_chains)[:, None] * self.n_draws + places
        topic_word = np.empty((*chosen.shape, n_topics, len(kept.words)), np.float32)
        doc_topic = np.empty((*chosen.shape, len(kept.documents), n_topics), np.float32)
        topic_word[...] = self.topic_word
        for place, draw in np.ndenumerate(chosen):
            topics, rows = self._words(int(draw))
            topic_word[place][topics], doc_topic[place] = rows, self._documents(int(draw))
        by_topic = self._shares() | {"found": self._found}
        posterior = xr.Dataset(
            {name: (("chain", "draw", "topic"), values[chosen]) for name, values in by_topic.items()}
            | {
                "topic_word": (("chain", "draw", "topic", "word"), topic_word),
                "doc_topic": (("chain", "draw", "document", "topic"), doc_topic),
            },
            {"chain": np.arange(self.n_chains), "draw": kept.numbers[places]}
            | {
                str(index.name): index.to_numpy(object)
                for index in (self._listed.index, kept.words, kept.documents)
            },
            {"inference_library": "ihlda-ppl"},
        )
        return xr.DataTree.from_dict({"posterior": posterior})

    def interval(self, table: str, probability: float = INTERVAL) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and the upper ends of a central interval for each entry of a table, from `draws`.

        Args:
            table: "topic_word" or "doc_topic". A topic's words count only in the draws that have it.
            probability: The share of the draws that the interval holds.

        >>> low, high = fit.pooled().interval("topic_word")
        >>> bool((low <= high).all(axis=None))
        True
        """
        require_choice("table", table, ("topic_word", "doc_topic"))
        tails, mean = _tails(probability), getattr(self, table)
        values, found = (
            np.concatenate(self.draws["posterior"][name].to_numpy()) for name in (table, "found")
        )
        if table == "doc_topic":
            ends = np.quantile(values, tails, axis=0)
        else:
            ends = np.stack([np.quantile(values[has, t], tails, axis=0) for t, has in enumerate(found.T)], 1)
        low, high = (pd.DataFrame(end, mean.index, mean.columns) for end in ends)
        return low, high

    @property
    def notes(self) -> list[str]:
        """Sentences on what was pooled, and on what limits it."""
        return list(self._notes())

    def _notes(self) -> Iterator[str]:
        total = self.n_chains * self.n_draws
        yield f"Pooled over {counted(total, 'draw')} of {counted(self.n_chains, 'chain')}."
        if self.unmatched_share > 0:
            yield f"Unmatched topics gave {percent(self.unmatched_share)} of the tokens to listed ancestors."
        if total < FEW_DRAWS:
            yield "That is too few draws for the intervals to be trusted; resuming the run collects more."
        if self.n_chains == 1:
            yield "One chain cannot show which topics recur, and its intervals are too narrow."

    def __repr__(self) -> str:
        return f"Pooled({len(self._listed)} topics, chains={self.n_chains}, draws={self.n_draws})"


def _tails(probability: object) -> list[float]:
    if isinstance(probability, bool) or not isinstance(probability, Real) or not 0 < float(probability) < 1:
        raise InputError(f"probability must be between 0 and 1, such as 0.9; got {probability!r}")
    return [(1 - float(probability)) / 2, (1 + float(probability)) / 2]

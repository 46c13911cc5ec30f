"""The consensus tree's tables: means, intervals and support, from the kept draws of all chains."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from numbers import Real

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from ihlda_models.errors import InputError
from ihlda_models.spec import require_choice
from ihlda_ppl._util.text import counted, percent
from ihlda_ppl.results import redrawing
from ihlda_ppl.results.consensus import Consensus, agreement, indicator, support
from ihlda_ppl.results.draws import KeptDraws
from ihlda_ppl.results.edits import GROUP, MERGED, MOVED, Listing, edits_in_words, with_names
from ihlda_ppl.results.matching import UNMATCHED, own_shares, standardised
from ihlda_ppl.results.tables import subtree_members

INTERVAL = 0.9
FEW_DRAWS = 20
"""With fewer in all, an interval says little."""
MOST_BYTES = 256_000_000
"""Of the tables in `Pooled.draws`, unless one draw of each chain needs more."""


class Pooled:
    """Posterior means and intervals for the topics that at least half of the chains have.

    A topic that is not listed gives its mass to a listed ancestor, so no mass is lost. `Fit.pooled` makes
    this, and each table is computed when first read.

    >>> fit.pooled().topics.equals(fit.topics)
    True
    """

    def __init__(self, kept: KeptDraws, seed: int, consensus: Consensus, listing: Listing) -> None:
        self.consensus, self.listing, self.kept, self._seed = consensus, listing, kept, seed
        self.n_chains, self.n_draws = kept.n_chains, len(kept.numbers)
        """The chains, and the draws of each that are pooled."""
        self.names: Mapping[str, str] = {}
        self._index, self._members = pd.Index(listing.ids, name="topic"), subtree_members(listing.parents)
        self.destinations = listing.destinations[consensus.destinations]
        """[topic of each draw in turn] The row that gets its mass."""
        self._is_group = np.array([edit == GROUP for edit in listing.edits])

    def _by_draw(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """[draw, topic] The nodes' values, added up at these rows."""
        by_draw = indicator(self.consensus.draws, len(self.kept.trees)).T
        return (by_draw @ (indicator(rows, len(self._index)) * values[:, None])).toarray()

    @cached_property
    def found(self) -> np.ndarray:
        """[draw, topic] Whether the draw has the topic. Draws count on through the chains."""
        rows, ones = (
            np.append(self.listing.rows, UNMATCHED)[self.consensus.rows],
            np.ones(len(self.destinations)),
        )
        in_subtree = self._by_draw(self.destinations, ones) @ self._members
        return np.where(self._is_group, in_subtree, self._by_draw(rows, ones)) > 0

    @cached_property
    def _tokens(self) -> np.ndarray:
        return self._by_draw(self.destinations, self.consensus.nodes["tokens"])

    def _shares(self) -> dict[str, np.ndarray]:
        total = self.kept.corpus.n_tokens
        return {"share": self._tokens / total, "subtree_share": self._tokens @ self._members / total}

    @property
    def topics(self) -> pd.DataFrame:
        """The topics in tree order, with means, 90% intervals of the subtrees' shares, and support."""
        return with_names(self._topics, self.names)

    @cached_property
    def _topics(self) -> pd.DataFrame:
        tree, shares = self.listing, self._shares()
        low, high = np.quantile(shares["subtree_share"], tails_of(INTERVAL), axis=0)
        pi = self._by_draw(self.destinations, self.consensus.nodes["pi"]).mean(axis=0)
        pi[0] += 1 - pi.sum()  # that of topics with no token
        mass = np.maximum(pi @ self._members, 1e-300)
        siblings = np.bincount(tree.parents + 1, mass)[tree.parents + 1]
        columns = {
            "parent": [tree.ids[parent] if parent >= 0 else None for parent in tree.parents],
            "level": self._members.sum(axis=1),
            "tokens": self._tokens.mean(axis=0),
            "subtree_tokens": (self._tokens @ self._members).mean(axis=0),
            "share": shares["share"].mean(axis=0),
            "nu": pi / mass,
            "phi": mass / siblings,
            "pi": pi,
            "subtree_share": shares["subtree_share"].mean(axis=0),
            "subtree_low": low,
            "subtree_high": high,
            "presence": self.found.mean(axis=0),
            **self._recurrence(),
        }
        return pd.DataFrame(columns | ({"edit": tree.edits} if any(tree.edits) else {}), self._index)

    def _recurrence(self) -> dict[str, np.ndarray]:
        """The chains vouch neither for a topic that the user made, nor for a parent that the user chose."""
        tree, edits = self.consensus, np.array(self.listing.edits, object)
        chances = np.array([support(counts, self.n_chains) for counts in (tree.counts, tree.placed)])
        chances[:, 0], chances[:, 1:] = 1, chances[:, 1:] if self._can_compare else np.nan
        rows = pd.Index(tree.ids).get_indexer([keys[0] for keys in self.listing.keys])
        is_made = (edits == MERGED) | (edits == GROUP)
        is_placed = is_made | (edits == MOVED) | np.append(False, is_made[self.listing.parents[1:]])
        return {
            "chains": np.where(is_made, np.nan, tree.counts[rows]) if is_made.any() else tree.counts[rows],
            "support": np.where(is_made, np.nan, chances[0, rows]),
            "parent_support": np.where(is_placed, np.nan, chances[1, rows]),
        }

    @property
    def _can_compare(self) -> bool:
        return self.n_chains > 1 and self.kept.are_draws

    @cached_property
    def agreement(self) -> float | None:
        """As in `Diagnosis`."""
        tree = self.consensus
        counts = np.append(tree.counts[1:], tree.has[tree.minorities].sum(axis=1))
        return agreement(counts, self.n_chains) if self._can_compare else None

    @cached_property
    def unmatched_share(self) -> float:
        """The mean share of the tokens whose topic is not listed, and that went to an ancestor."""
        tokens = self.consensus.nodes["tokens"]
        return float(tokens[self.consensus.rows == UNMATCHED].sum() / tokens.sum())

    def merging(self, draw: int) -> sparse.csr_array:
        """[topic of the draw, listed topic] 1 where its mass goes."""
        return indicator(self.destinations[self.consensus.of_draw(draw)], len(self._index))

    def _expected_doc_topic(self, draw: int) -> np.ndarray:
        """[document, topic] The mean of the documents' shares, given the counts of one draw."""
        return self.kept.trees[draw].doc_topic() @ self.merging(draw)

    def _mixed_words(self, draw: int, topic_word: np.ndarray) -> np.ndarray:
        """[topic, word] The words of all that went to a topic, by tokens; 0 if the draw lacks it.

        A user's group has those of its whole subtree.
        """
        merging = self.merging(draw)
        if self._is_group.any():
            merging = merging * ~self._is_group + merging @ self._members * self._is_group
        weights = merging * (self.kept.trees[draw].topics["tokens"] + 1e-6)[:, None]
        return (weights.T @ topic_word) * (self.found[draw] / np.maximum(weights.sum(axis=0), 1e-6))[:, None]

    @cached_property
    def topic_word(self) -> pd.DataFrame:
        """p(word | topic), topics × words: the mean over the draws that have the topic."""
        total = sum(self._mixed_words(draw, self.kept.topic_word(draw)) for draw in range(len(self.found)))
        return pd.DataFrame(total / self.found.sum(axis=0)[:, None], self._index, self.kept.words, copy=False)

    @cached_property
    def doc_topic(self) -> pd.DataFrame:
        """p(topic | document), documents × topics: the mean over all draws."""
        mean = sum(map(self._expected_doc_topic, range(len(self.found)))) / len(self.found)
        return pd.DataFrame(mean, self.kept.documents, self._index, copy=False)

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """What `matching` knows the topics by."""
        own = sum(
            (own_shares(tree) @ self.merging(draw)).toarray() for draw, tree in enumerate(self.kept.trees)
        )
        profiles = standardised((own @ self._members).T)
        profiles[0] = 0
        return pd.DataFrame(profiles, self._index, copy=False)

    @cached_property
    def _chosen(self) -> np.ndarray:
        """[chain, draw] The draws that the tables of `draws` have room for."""
        n_topics = len(self.consensus.ids)  # before any edit, so that an edit keeps the same draws
        a_draw = 4 * self.n_chains * n_topics * (len(self.kept.words) + len(self.kept.documents))
        step = math.ceil(self.n_draws / max(MOST_BYTES // a_draw, 1))
        return np.arange(len(self.found)).reshape(self.n_chains, -1)[:, (self.n_draws - 1) % step :: step]

    @cached_property
    def expectations(self) -> tuple[np.ndarray, np.ndarray]:
        """As `found` and `doc_topic` of `draws`, but the shares are their means given each draw's counts."""
        doc_topic = np.empty((*self._chosen.shape, len(self.kept.documents), len(self._index)), np.float32)
        for place, draw in np.ndenumerate(self._chosen):
            doc_topic[place] = self._expected_doc_topic(int(draw))
        return self.found[self._chosen], doc_topic

    def _redrawn(self, table: str) -> np.ndarray:
        """[chain, draw, …] The table itself, not its expectation. The run's seed decides it."""
        mean = getattr(self, table).to_numpy()
        values = np.empty((*self._chosen.shape, *mean.shape), np.float32)
        for place, draw in np.ndenumerate(self._chosen):
            tree, rng = self.kept.trees[draw], np.random.default_rng([int(draw), len(table), self._seed])
            if table == "doc_topic":
                values[place] = redrawing.draw_doc_topic(tree, rng) @ self.merging(int(draw))
            else:
                words = self._mixed_words(int(draw), redrawing.draw_topic_word(tree, self.kept.base, rng))
                values[place] = np.where(self.found[draw][:, None], words, mean)
        return values

    @cached_property
    def draws(self) -> xr.DataTree:
        """For ArviZ. Its `posterior` has `share`, `subtree_share`, `found`, `topic_word` and `doc_topic`.

        Where a draw lacks a topic, `found` is False, and the topic's words are the pooled ones.
        """
        kept, by_topic = self.kept, self._shares() | {"found": self.found}
        posterior = xr.Dataset(
            {name: (("chain", "draw", "topic"), values[self._chosen]) for name, values in by_topic.items()}
            | {
                "topic_word": (("chain", "draw", "topic", "word"), self._redrawn("topic_word")),
                "doc_topic": (("chain", "draw", "document", "topic"), self._redrawn("doc_topic")),
            },
            {"chain": np.arange(self.n_chains), "draw": kept.numbers[self._chosen[0]]}
            | {
                str(index.name): index.to_numpy(object) for index in (self._index, kept.words, kept.documents)
            },
            {"inference_library": "ihlda-ppl"},
        )
        return xr.DataTree.from_dict({"posterior": posterior})

    def interval(self, table: str, probability: float = INTERVAL) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and the upper ends of a central interval for each entry of a table, as in `draws`.

        Args:
            table: "topic_word" or "doc_topic". A topic's words count only in the draws that have it.
            probability: The share of the draws that the interval holds.

        >>> low, high = fit.pooled().interval("topic_word")
        >>> bool((low <= high).all(axis=None))
        True
        """
        require_choice("table", table, ("topic_word", "doc_topic"))
        tails, mean = tails_of(probability), getattr(self, table)
        values, found = np.concatenate(self._redrawn(table)), self.found[self._chosen.ravel()]
        quantiles = partial(interval_of, tails=tails)
        if table == "doc_topic":
            ends = quantiles(values)
        else:
            ends = np.stack([quantiles(values[has | ~has.any(), t]) for t, has in enumerate(found.T)], 1)
        low, high = (pd.DataFrame(end, mean.index, mean.columns) for end in ends)
        return low, high

    @property
    def notes(self) -> list[str]:
        """Sentences on what was pooled, and on what limits it."""
        return list(self._notes())

    def _notes(self) -> Iterator[str]:
        total, chains = self.n_chains * self.n_draws, counted(self.n_chains, "chain")
        if done := edits_in_words(self.listing, self.names):
            yield f"The tree was edited after the fit: its user {done}. The chains do not vouch for that."
        if self.listing.lost:
            lost = "; ".join(map(str, self.listing.lost))
            yield f"The tree has changed, so these edits no longer apply in full: {lost}."
        if not self.kept.are_draws:
            yield f"The run has no draws yet, so this is a tree from the warm-up of {chains}."
            return
        yield f"Pooled over {counted(total, 'draw')} of {chains}."
        if total < FEW_DRAWS:
            yield "That is too few draws for the intervals to be trusted; resuming the run collects more."
        if self.unmatched_share > 0:
            yield (
                f"Topics that are not listed hold {percent(self.unmatched_share)} of the tokens, "
                "which count toward listed ancestors."
            )
        if self.n_chains == 1:
            yield "One chain cannot show which topics recur, and its intervals are too narrow."

    def __repr__(self) -> str:
        return f"Pooled({len(self._index)} topics, chains={self.n_chains}, draws={self.n_draws})"


def interval_of(draws: np.ndarray, tails: list[float]) -> np.ndarray:
    """Between these order statistics, one more draw falls with just that probability."""
    return np.quantile(draws, tails, axis=0, method="weibull")


def tails_of(probability: object, argument: str = "probability") -> list[float]:
    if isinstance(probability, bool) or not isinstance(probability, Real) or not 0 < float(probability) < 1:
        raise InputError(f"{argument} must be between 0 and 1, such as 0.9; got {probability!r}")
    return [(1 - float(probability)) / 2, (1 + float(probability)) / 2]

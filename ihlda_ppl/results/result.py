"""`Result`: the data of a run. Diagnostics, scores and views are functions of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from ihlda_inference.steps import Model
from ihlda_models.draw import Documents
from ihlda_models.errors import InputError
from ihlda_models.spec import ModelSpec, require_count
from ihlda_models.tree import topic_id
from ihlda_ppl._util.text import listed
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.consensus import Consensus
from ihlda_ppl.results.draws import KeptDraws, make_trace
from ihlda_ppl.results.edits import Edit, Editor, Name, attached, find_named, is_group, renamed, with_names
from ihlda_ppl.results.matching import final_profiles, nearest_nodes
from ihlda_ppl.results.pooled import Pooled
from ihlda_ppl.results.seeded import seed_table
from ihlda_ppl.results.tables import Tables, make_tables
from ihlda_ppl.results.truncation import truncation_notes
from ihlda_ppl.sampling import history
from ihlda_ppl.sampling.chain import Chain
from ihlda_ppl.sampling.settings import Settings, Until

ChainChoice = int | Literal["best"]
MOST_PROBABILITIES = 250_000_000


def documents_of(corpus: Corpus) -> Documents:
    return Documents(corpus.words, corpus.offsets, len(corpus.vocabulary))


@dataclass(eq=False, repr=False)
class Result:
    """A run's chains, and the tables and trace that are read off them.

    `topics`, `topic_word` and `doc_topic` describe the consensus of all chains. What is read off is kept, so
    change a field by `dataclasses.replace`. Only `name_topics` works in place.
    """

    corpus: Corpus
    heldout: Corpus | None
    spec: ModelSpec
    settings: Settings
    chains: list[Chain]
    model: Model | None = None
    holdout: float | None = None
    holdout_documents: float | None = None
    unseen: Corpus | None = None
    """The documents that `holdout_documents` set aside."""
    unsaved: tuple[str, ...] = ()
    """Arguments of `fit` that were code, and so did not survive saving."""
    unsaved_priors: tuple[str, ...] = ()
    """The hyperparameters whose priors were."""
    attached_names: tuple[Name, ...] = ()
    """From `name_topics`. `names` and `lost_names` say where they are now."""
    edits: tuple[Edit, ...] = ()
    """From `edit`, in order."""
    until: Until | None = None
    """The goal and the minutes of a run of open length."""
    joining: tuple[Chain | None, ...] = ()
    """Chains that were added, and count once they have caught up. One that has not started is None."""
    known_best_chain: int | None = field(default=None, init=False)
    """`best_chain`, once it has been asked for. Finding it takes a sweep of each chain, so it is saved."""
    _tables: dict[int, Tables] = field(default_factory=dict, init=False)

    # The tree

    @cached_property
    def kept_draws(self) -> KeptDraws:
        """The thinned draws from which the tree and `word_probabilities` are computed."""
        return KeptDraws(self.corpus, self.chains, self.n_draws)

    @cached_property
    def _agreed(self) -> Pooled:
        """The tree before any edit."""
        consensus = Consensus(self.kept_draws)
        return Pooled(
            self.kept_draws, self.settings.seed, consensus, Editor(consensus, pd.DataFrame, ()).listing()
        )

    def _editor(self) -> Editor:
        return Editor(self._agreed.consensus, lambda: self._agreed.profiles, self.edits)

    @cached_property
    def _pooled(self) -> Pooled:
        if not self.edits:
            return self._agreed
        return Pooled(self.kept_draws, self.settings.seed, self._agreed.consensus, self._editor().listing())

    def pooled(self) -> Pooled:
        """The three tables, with the draws and the intervals behind them.

        >>> pooled = fit.pooled()
        >>> pooled.topics.loc["root", ["subtree_low", "subtree_high", "support"]].tolist()
        [1.0, 1.0, 1.0]
        >>> pooled.draws["posterior"]["doc_topic"].dims
        ('chain', 'draw', 'document', 'topic')
        """
        self._pooled.names = self.names
        return self._pooled

    @property
    def topics(self) -> pd.DataFrame:
        """The topics that at least half of the chains have, in tree order, with shares and support."""
        return self.pooled().topics

    @property
    def topic_word(self) -> pd.DataFrame:
        """p(word | topic), topics × words."""
        return self._pooled.topic_word

    @property
    def doc_topic(self) -> pd.DataFrame:
        """p(topic | document), documents × topics. An unlisted topic's mass goes to an ancestor."""
        return self._pooled.doc_topic

    def tables(self, chain: ChainChoice | None = None) -> Tables:
        """The three tables: of the consensus, or of one chain's final state.

        Args:
            chain: Its number from 0, or "best". Its ids are its own, so its `T1` may be another topic.

        >>> fit.tables(chain=1).topics.index[0]
        'root'
        """
        if chain is None:
            return Tables(self.topics, self.topic_word, self.doc_topic)
        number = self._chain_number(chain)
        if number not in self._tables:
            self._tables[number] = make_tables(self.chains[number].tree, self.corpus)
        tables = self._tables[number]
        found = find_named(self.attached_names, self.final_profiles(number)) if self.attached_names else {}
        return tables._replace(
            topics=with_names(tables.topics, {id: name.text for id, name in found.items()})
        )

    @property
    def best_chain(self) -> int:
        """The chain whose final state best predicts each token from all the others."""
        if self.known_best_chain is None:
            scores = [chain.log_predictive for chain in self.chains] if self.chains[1:] else [0]
            self.known_best_chain = int(np.argmax(scores))
        return self.known_best_chain

    def _chain_number(self, chain: ChainChoice) -> int:
        if chain == "best":
            return self.best_chain
        if isinstance(chain, str):
            raise InputError(f"chain must be a number or 'best'; got {chain!r}")
        if require_count("chain", chain, 0) >= len(self.chains):
            raise InputError(f"chain must be below {len(self.chains)}, counting from 0; got {chain}")
        return int(chain)

    def truncation_notes(self) -> list[str]:
        """A sentence if depth and width are plainly too small for the corpus, and otherwise none.

        >>> fit.truncation_notes()
        []
        """
        return list(self._truncation_notes)

    @cached_property
    def _truncation_notes(self) -> list[str]:
        return truncation_notes(self.chains, self.corpus, self._agreed)

    # Edits and names

    def edit(
        self,
        *,
        merge: Sequence[Sequence[str]] | None = None,
        move: Mapping[str, str] | None = None,
        group: Mapping[str, Sequence[str]] | None = None,
        drop: Sequence[str] | None = None,
        undo: bool = False,
        reset: bool = False,
    ) -> Self:
        """A copy with another tree. Nothing is sampled: each draw's mass goes to other topics.

        Topics are given by their present ids or names. One that gets a new parent gets a new id.

        Args:
            merge: Lists of topics that become one. It has the place of the first, and the subtopics of all.
            move: The new parent of each topic, which takes its subtopics along.
            group: For each name, topics to put under a new parent with that name.
            drop: Topics whose text and subtopics go to their parents.
            undo: Take back the last call of `edit`.
            reset: Take back all of them.

        >>> edited = fit.edit(group={"Leisure": ["T1", "T2"]})
        >>> edited.names, edited.topics.index[1:3].tolist()
        ({'T3': 'Leisure'}, ['T3', 'T3.1'])
        >>> edited.edit(undo=True).topics.equals(fit.topics)
        True
        """
        if not (undo or reset):
            groups = (editor := self._editor()).add(self.names, merge, move, group, drop)
            return self._curated((*self.attached_names, *groups), tuple(editor.edits))
        if any(given is not None for given in (merge, move, group, drop)):
            raise InputError("undo and reset change the ids, so make further edits in another call")
        if not (self.edits or reset):
            raise InputError("there is no edit to undo")
        return self._curated(
            self.attached_names, tuple(e for e in self.edits if not reset and e.call < self.edits[-1].call)
        )

    @property
    def unedited(self) -> Self:
        """The fit with the tree that the chains agreed on."""
        return self._unedited if self.edits else self

    @cached_property
    def _unedited(self) -> Self:
        return self._curated(self.attached_names, ())

    def _curated(self, names: Sequence[Name], edits: tuple[Edit, ...]) -> Self:
        groups = {edit.topics[-1].topic for edit in edits}
        kept = tuple(name for name in names if not is_group(name) or name.topic in groups)
        copy = replace(self, attached_names=kept, edits=edits)
        copy.kept_draws, copy._agreed = self.kept_draws, self._agreed  # the chains are the same
        copy.known_best_chain = self.known_best_chain
        return copy

    @cached_property
    def _named(self) -> dict[str, Name]:
        """By the keys of `Listing`, so that a name outlasts any edit and its undoing."""
        found = find_named(self.attached_names, self._agreed.profiles) if self.attached_names else {}
        return found | {name.topic: name for name in self.attached_names if is_group(name)}

    @property
    def names(self) -> dict[str, str]:
        """By topic id. A merged topic has the first of its parts' names."""
        tree = self._pooled.listing
        texts = ([self._named[key].text for key in keys if key in self._named] for keys in tree.keys)
        return {topic: each[0] for topic, each in zip(tree.ids, texts, strict=True) if each}

    @property
    def lost_names(self) -> tuple[str, ...]:
        """Those that were given to an earlier tree, and whose topics this one does not list."""
        return tuple(name.text for name in self._lost)

    @property
    def _lost(self) -> list[Name]:
        return [name for name in self.attached_names if not any(name is n for n in self._named.values())]

    def name_topics(self, names: Mapping[str, str | None]) -> Self:
        """Names topics, in place. Views show the names, `save` keeps them, and `resume` carries them on.

        Args:
            names: By topic id. Other topics keep their names, and `None` takes one away.

        >>> fit.name_topics({"T1": "War"}).names
        {'T1': 'War'}
        >>> fit.name_topics({"T1": None}).names
        {}
        """
        old, tree = self.names, self._pooled.listing
        new, texts = renamed(self.topics.index, old, names), {key: n.text for key, n in self._named.items()}
        for topic, keys in zip(tree.ids, tree.keys, strict=True):
            if topic not in new:
                texts = {key: text for key, text in texts.items() if key not in keys}
            elif new[topic] != old.get(topic):
                texts[keys[0]] = new[topic]
        waiting = [name for name in self._lost if name.profile is not None and name.text not in new.values()]
        held = attached(texts, self._agreed.profiles)
        self.attached_names, self._named = (*held, *waiting), {name.topic: name for name in held}
        return self

    def with_curation_of(self, other: Result) -> Self:
        """A copy that also has the names of another point of the same run, and its edits if it has any."""
        theirs = self._curated(other.attached_names, other.edits)
        texts = {name.text for name in other.attached_names}
        ours = [name for key, name in self._named.items() if key not in theirs._named] + self._lost
        ours = [name for name in ours if name.text not in texts and not (other.edits and is_group(name))]
        return self._curated((*other.attached_names, *ours), other.edits or self.edits)

    def final_profiles(self, chain: int) -> pd.DataFrame:
        """What the topics of a chain's final state are known by."""
        ids = [topic_id(path) for path in self.chains[chain].tree.paths]
        return pd.DataFrame(final_profiles(self.kept_draws.of_chain(chain)), ids)

    @cached_property
    def seeds(self) -> pd.DataFrame:
        """What became of `seed_words`, a row for each seed.

        `branch` is the topic with the most tokens of the seed's words, and `held` says whether the chains
        agree on that. docs/fitting.md defines the columns.
        """
        table = seed_table(self.settings.seed_words or {}, self.corpus, self._agreed)
        return (
            table.assign(branch=table["branch"].map(self._pooled.listing.id_of.get)) if self.edits else table
        )

    def with_chains(self, chains: list[Chain], **changes: Any) -> Self:
        """The same run at a later point. Once it is finished, each seed that held names its branch."""
        later = replace(self, chains=chains, **changes)
        if not (self.settings.seed_words and chains and later.n_draws == later.settings.draws):
            return later
        table = seed_table(self.settings.seed_words, self.corpus, later._agreed)
        if any(name.text in table.index for name in self.attached_names):
            return later
        held = table[table["held"] & ~table["branch"].isin(later._named)]
        new = attached(dict(zip(held["branch"], held.index, strict=True)), later._agreed.profiles)
        return later._curated((*later.attached_names, *new), later.edits)

    # The draws

    def word_probabilities(self, documents: Sequence[str] | None = None) -> pd.DataFrame:
        """p(next word | document), documents × words: the mean over the kept draws of all chains.

        Args:
            documents: The ids of some fitted documents. Default: all.

        >>> bool(fit.word_probabilities().sum(axis=1).round(9).eq(1).all())
        True
        """
        kept = self.kept_draws
        ids = (
            kept.documents
            if documents is None
            else pd.Index(np.ravel(documents), name="document").astype(str)
        )
        if ((rows := kept.documents.get_indexer(ids)) < 0).any():
            raise InputError(f"the fit has no document {listed(ids[rows < 0], 3)}")
        if len(rows) * len(kept.words) > MOST_PROBABILITIES:
            raise InputError(
                f"{len(rows):,} documents × {len(kept.words):,} words is over the limit of "
                f"{MOST_PROBABILITIES:,} probabilities: ask for some at a time with documents="
            )
        return pd.DataFrame(kept.word_probabilities(rows), ids, kept.words, copy=False)

    @property
    def n_draws(self) -> int:
        """The draws that every chain has. Fewer than `settings.draws` if the run was stopped."""
        return min(history.count_draws(chain.history) for chain in self.chains)

    @cached_property
    def trace(self) -> xr.DataTree:
        return make_trace(
            self.spec, [chain.history for chain in self.chains], self.n_draws, self.corpus.words
        )

    def assignments(self, chain: ChainChoice | None = None) -> np.ndarray:
        """Topic ids, draws × tokens, with the tokens in the input's order.

        Args:
            chain: By default the draws are those of all chains, one chain after another, and the ids those of
                `topics`. A number from 0, or "best", gives that chain's draws, each in its own stick order.

        >>> fit.assignments("best").shape == (fit.n_draws, fit.corpus.n_tokens)
        True
        """
        if not self.settings.keep_assignments:
            raise InputError("assignments were not kept: fit with keep_assignments=True")
        chains = range(len(self.chains)) if chain is None else [self._chain_number(chain)]
        return np.concatenate(
            [
                history.assignments(
                    self.chains[number].history,
                    self.n_draws,
                    self.corpus.n_tokens,
                    self._listed_ids(number) if chain is None else None,
                )
                for number in chains
            ]
        )

    def _listed_ids(self, chain: int) -> dict[tuple[int, str], str]:
        """By draw and id, the listed topic that gets its tokens."""
        (table, sketches), tree = self.topic_draws(chain), self._pooled
        nodes, _ = nearest_nodes(self.kept_draws, chain, table["topic"], sketches)
        keys = zip(table["draw"].tolist(), table["topic"], strict=True)
        return dict(zip(keys, (tree.listing.ids[row] for row in tree.destinations[nodes]), strict=True))

    def topic_draws(self, chain: ChainChoice = 0) -> tuple[pd.DataFrame, np.ndarray]:
        """A row for each of the 100 heaviest subtrees of each draw, and a unit vector for its words.

        Args:
            chain: Its number from 0, or "best".

        >>> table, sketches = fit.topic_draws()
        >>> len(table) == len(sketches)
        True
        """
        return history.topic_draws(self.chains[self._chain_number(chain)].history, self.n_draws)


AnyResult = TypeVar("AnyResult", bound=Result)
"""Lets a function hand back the subclass that it was given."""

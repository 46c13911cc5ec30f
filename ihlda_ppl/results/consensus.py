"""The majority-rule consensus: the topics that most chains have, under the ancestors that they agree on."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import betaln

from ihlda_models.tree import Path, topic_id
from ihlda_ppl.results.draws import KeptDraws
from ihlda_ppl.results.matching import UNMATCHED, majority, match
from ihlda_ppl.results.tables import subtree_members


def indicator(columns: np.ndarray, n_columns: int) -> sparse.csr_array:
    """[row, column] 1 at each row's own column. A row that is UNMATCHED has none."""
    rows = np.flatnonzero(columns != UNMATCHED)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns[rows])), (len(columns), n_columns))


class Consensus:
    """The shape of the tree, and where the topics of each kept draw belong in it.

    A *node* is a topic of one draw; the draws stand side by side as one forest. A *group* holds the nodes
    that are the same topic. A *row* is a group that is listed, in tree order.

    Attributes:
        labels: [node] Its group.
        has: [group, chain] Whether at least half of the chain's draws have it.
        sizes: [group] The mean tokens of its subtree, in the draws that have it.
        groups, ids, parents, levels: [row]
        rows: [node] The row of its group, or UNMATCHED.
        destinations: [node] The row that gets its mass.
    """

    def __init__(self, kept: KeptDraws) -> None:
        self.n_chains, self._n_draws = kept.n_chains, len(kept.numbers)
        self.nodes, self._starts = kept.nodes, kept.starts
        self.draws = np.arange(len(kept.trees)).repeat(np.diff(kept.starts))
        self._parents = np.where(self.nodes["level"] > 1, self.nodes["parent"] + self._starts[self.draws], -1)
        self._members = subtree_members(self._parents)
        self.labels = np.concatenate(match([kept.of_chain(chain) for chain in range(self.n_chains)]))
        self._n_groups = self.labels.max() + 1
        self._count_votes()

        groups = np.flatnonzero(self.has.sum(axis=1) >= majority(self.n_chains))
        while len(spare := self._spare(groups, parents := self._parents_among(groups))):
            groups = np.delete(groups, spare)
        self._settle(groups, parents)

    def of_draw(self, draw: int) -> slice:
        """Its nodes. Draws count on through the chains."""
        return slice(self._starts[draw], self._starts[draw + 1])

    def _count_votes(self) -> None:
        """Which chains have each group, how many have it below each other group, and its mean size."""
        weights = self.nodes["tokens"] + 1e-3  # so that a parent always outweighs its child
        self._within = (self._members @ indicator(self.labels, self._n_groups)).sign()
        # Where a draw has several parts of a topic, the largest speaks for it.
        heaviest_first = np.argsort(-(weights @ self._members), kind="stable")
        nodes = heaviest_first[self.labels[heaviest_first] != UNMATCHED]
        nodes = nodes[
            np.unique(self.draws[nodes] * self._n_groups + self.labels[nodes], return_index=True)[1]
        ]
        cells = self.labels[nodes] * self.n_chains + self.draws[nodes] // self._n_draws
        draws_with = np.bincount(cells, minlength=self._n_groups * self.n_chains)
        has = 2 * draws_with >= self._n_draws
        below = (indicator(cells, len(has)).T @ self._within[nodes]).tocoo()
        votes = 1 * (has[below.row] & (2 * below.data > draws_with[below.row]))
        self._votes = sparse.csr_array(
            (votes, (below.row // self.n_chains, below.col)), (self._n_groups,) * 2
        )
        self.has = has.reshape(-1, self.n_chains)
        self.sizes = weights @ self._within / np.maximum(draws_with.reshape(self.has.shape).sum(axis=1), 1)
        self.sizes[0] = np.inf

    def _parents_among(self, groups: np.ndarray) -> np.ndarray:
        """For each, the place of the smallest that lies above it in over half of the chains that have it."""
        votes, sizes = self._votes[groups][:, groups].toarray(), self.sizes[groups]
        is_above = (2 * votes > votes[:, :1]) & (sizes > sizes[:, None])
        return np.append(-1, np.where(is_above, sizes, np.inf).argmin(axis=1)[1:])

    def _spare(self, groups: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """The places of groups that have a majority, and still are no topic of their own."""
        # A branch whose text is mostly listed elsewhere would stand for its leftovers.
        sent = indicator(self._passed_up(self.places(groups)), len(groups)) * self.nodes["tokens"][:, None]
        flows = self._within[:, groups].T @ sent
        is_hollow = 2 * flows.multiply(subtree_members(parents).T).sum(axis=1) < flows.sum(axis=1)
        if is_hollow.any():
            return np.flatnonzero(is_hollow)
        # A branch and its only child are one topic. The one that more chains have stands for both.
        counts, n_children = self.has[groups].sum(axis=1), np.bincount(parents[1:], minlength=len(groups))
        only = np.flatnonzero((parents > 0) & (n_children[parents] == 1))
        only = only[~np.isin(parents[only], only)]  # in a line of them, one pair at a time
        return np.where(counts[only] > counts[parents[only]], parents[only], only)

    def places(self, groups: np.ndarray) -> np.ndarray:
        """[node] The place of its group among these."""
        places = np.full(self._n_groups + 1, UNMATCHED)
        places[groups] = np.arange(len(groups))
        return places[self.labels]

    def _passed_up(self, places: np.ndarray) -> np.ndarray:
        """Each node without a place gets that of its nearest ancestor with one."""
        places = places.copy()
        while len(nodes := np.flatnonzero(places == UNMATCHED)):
            places[nodes] = places[self._parents[nodes]]
        return places

    def _destinations(self, groups: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """An unlisted branch goes to the deepest listed branch that got over half of its text, if any did.

        So where a chain has split a branch in two, the second half stays in it and does not go to the root.
        """
        places, members = self.places(groups), subtree_members(parents)
        held = self._members.T @ (indicator(places, len(groups)) * self.nodes["tokens"][:, None]) @ members
        held, totals = held.tocoo(), self.nodes["tokens"] @ self._members
        is_home = (places[held.row] == UNMATCHED) & (2 * held.data > totals[held.row])
        is_home &= np.isin(held.col, parents) & (held.col > 0)
        nodes, homes = held.row[is_home], held.col[is_home]
        deepest_last = np.argsort(members.sum(axis=1)[homes], kind="stable")
        places[nodes[deepest_last]] = homes[deepest_last]
        return self._passed_up(places)

    def _settle(self, groups: np.ndarray, parents: np.ndarray) -> None:
        """Puts the groups in tree order. Among siblings, branches precede leaves, and large ones small."""
        destinations = self._destinations(groups, parents)
        tokens = np.bincount(destinations, self.nodes["tokens"], len(groups)) @ subtree_members(parents)
        ranked = np.lexsort([-tokens, ~np.isin(np.arange(len(groups)), parents)])
        paths: dict[int, Path] = {}
        pending: list[tuple[int, Path]] = [(0, ())]
        while pending:
            place, paths[place] = pending.pop()
            children = ranked[parents[ranked] == place].tolist()
            pending += reversed([(child, (*paths[place], rank)) for rank, child in enumerate(children)])
        order = np.array(list(paths))
        row_of = np.argsort(order)
        self.groups, self.parents = groups[order], np.append(-1, row_of[parents[order[1:]]])
        self.ids = [topic_id(path) for path in paths.values()]
        self.levels = np.array([len(path) + 1 for path in paths.values()])
        self.rows, self.destinations = self.places(self.groups), row_of[destinations]

    @cached_property
    def counts(self) -> np.ndarray:
        """[row] The chains that have it."""
        return self.has[self.groups].sum(axis=1)

    @cached_property
    def placed(self) -> np.ndarray:
        """[row] Those of them that have it below its parent here, less any that agree on a rival parent."""
        votes = self._votes[self.groups][:, self.groups].toarray()
        rivals = np.where(subtree_members(self.parents).toarray(), 0, votes).max(axis=1)
        return np.minimum(votes[np.arange(len(votes)), np.maximum(self.parents, 0)], self.counts - rivals)

    @cached_property
    def minorities(self) -> np.ndarray:
        """The groups that some chains have, but too few to be listed."""
        counts = self.has.sum(axis=1)
        return np.flatnonzero((counts > 0) & (counts < majority(self.n_chains)))


# Support: what counts of chains say of another fit. Chains start apart and never meet, so each is a trial.

RELIABLE, DOUBTFUL = 0.9, 0.5
"""From the first a topic is said to recur. Below the second it often does not."""
STABLE = 0.9
"""The agreement from which the tree as a whole is said to recur."""


def format_agreement(share: float, decimals: int = 1) -> str:
    """As a percentage, which is never rounded up to `STABLE`."""
    shown = share if share >= STABLE else min(share, STABLE - 0.01 / 10**decimals)
    return f"{shown:.{decimals}%}"


def support(counts: np.ndarray, n_chains: int) -> np.ndarray:
    """The chance that a majority of as many new chains have a topic that `counts` of these have.

    With a uniform prior on the chance that one chain has it, their number is beta-binomial.

    >>> support(np.array([8, 10, 12]), 16).round(2).tolist()
    [0.57, 0.8, 0.94]
    """
    n, enough = n_chains, np.arange(majority(n_chains), n_chains + 1)[:, None]
    log_shares = betaln(counts + 1 + enough, 2 * n - counts + 1 - enough) - betaln(counts + 1, n - counts + 1)
    return np.minimum(np.exp(_log_choose(n, enough) + log_shares).sum(axis=0), 1)


def agreement(counts: np.ndarray, n_chains: int) -> float:
    """Of the topics that one half of the chains lists, the share that the other half lists too.

    It takes in every way of halving them, so their order plays no part: a half's count is hypergeometric.
    """
    half, other_half = n_chains // 2, n_chains - n_chains // 2
    topics, first = np.nonzero(np.arange(half + 1) <= counts[:, None])
    is_possible = (second := counts[topics] - first) <= other_half
    first, second = first[is_possible], second[is_possible]
    chances = np.exp(
        _log_choose(half, first) + _log_choose(other_half, second) - _log_choose(n_chains, first + second)
    )
    in_first, in_second = first >= majority(half), second >= majority(other_half)
    listed = chances @ in_first + chances @ in_second
    if listed < 1 - STABLE:  # the halves nearly always list the root alone
        return 1.0
    return min(float(2 * chances @ (in_first & in_second) / listed), 1.0)


def _log_choose(n: int, k: np.ndarray) -> np.ndarray:
    return -np.log(n + 1) - betaln(k + 1, n - k + 1)

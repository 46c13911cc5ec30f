"""Whether the topics that seed words started are still there, chain by chain."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ihlda_inference.clustering import Names
from ihlda_inference.readout.compact import CompactTree
from ihlda_ppl._util.text import counted, percent, printable
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.results.matching import majority
from ihlda_ppl.results.pooled import Pooled
from ihlda_ppl.results.tables import subtree_members
from ihlda_ppl.sampling.seeds import BELOW, SeedWords, find_seed_words, missing_word_notes

HOLDING = 0.5


def seed_table(seeds: SeedWords, corpus: Corpus, tree: Pooled) -> pd.DataFrame:
    """`Result.seeds` documents the columns."""
    found, missing = find_seed_words(corpus, seeds)
    consensus, labels = tree.consensus, _labels([seed.names for seed in found.values()])
    members, chain_of = subtree_members(consensus.parents), consensus.draws // tree.n_draws
    sizes = tree.topics["subtree_share"].to_numpy()
    homes: dict[Names, int | None] = {(): 0}
    rows = []
    for key, (names, _) in found.items():
        homes[names], share, n_chains = None, 0.0, 0
        if (parent := homes[names[:-1]]) is not None:
            words = [word for seed in found.values() if seed.is_within(names) for word in seed.words]
            by_node = np.concatenate([_tokens_of(draw, words) for draw in tree.kept.trees])
            tokens = np.zeros((tree.n_chains, len(sizes)))
            # What an unlisted topic gave to the parent was below it, so it counts against the seed.
            np.add.at(tokens, (chain_of, consensus.destinations), by_node * (consensus.rows != parent))
            tokens = tokens @ members
            # A few stray tokens do not make a topic the seed's: the words must be commoner there.
            totals, by_chance = tokens.sum(axis=0), sizes * by_node[consensus.rows != 0].sum()
            if (is_candidate := (consensus.parents == parent) & (totals > by_chance)).any():
                homes[names] = home = int((totals * is_candidate).argmax())
                share = totals[home] / totals[parent]
                n_chains = int((tokens[:, home] > HOLDING * tokens[:, parent]).sum())
        branch = None if (row := homes[names]) is None else consensus.ids[row]
        rows.append((branch, share, False, missing[key], n_chains, labels.get(names[:-1])))
    columns = ["branch", "share", "held", "missing", "chains", "parent"]
    table = pd.DataFrame(rows, pd.Index(list(labels.values()), name="seed"), columns)
    return table.assign(held=_held(table, majority(tree.n_chains)))


def _labels(paths: Sequence[Names]) -> dict[Names, str]:
    """A seed goes by its own name, or by its path if another has the same."""
    uses = Counter(path[-1] for path in paths)
    return {path: path[-1] if uses[path[-1]] == 1 else BELOW.join(path) for path in paths}


def _tokens_of(tree: CompactTree, words: list[int]) -> np.ndarray:
    """[topic] Those of these words: its customers, less its children's tables."""
    is_chosen = np.isin(np.arange(len(tree.word_lengths)), words).repeat(tree.word_lengths)
    topics, customers, tables = tree.word_counts[is_chosen].T.astype(int)
    passed_up = np.bincount(tree.topics["parent"][topics] + 1, tables, len(tree.topics) + 1)[1:]
    return np.bincount(topics, customers, len(tree.topics)) - passed_up


def _held(table: pd.DataFrame, enough: int) -> pd.Series:
    ranked = table[(table["share"] > HOLDING) & (table["chains"] >= enough)]
    ranked = ranked.sort_values("share", ascending=False, kind="stable")
    held = pd.Series(table.index.isin(ranked.drop_duplicates("branch").index), table.index)
    for seed, parent in table["parent"].dropna().items():  # parents come first
        held[seed] &= held[parent]
    return held


def seed_notes(table: pd.DataFrame) -> list[str]:
    notes, owners = [], table[table["held"]].reset_index().set_index("branch")["seed"]
    for seed in table.itertuples():
        is_nested, chains = pd.notna(seed.parent), counted(seed.chains, "chain")
        below = table.at[seed.parent, "branch"] if is_nested else "the root"
        if seed.held:
            share = f"{percent(seed.share)} of its words' tokens below {below}"
            outcome = f"held: {seed.branch} has {share}, and over half in {chains}"
        elif is_nested and not table.at[seed.parent, "held"]:
            outcome = f"did not hold: nor did its parent {seed.parent!r}"
        elif seed.share > HOLDING and seed.branch in owners:
            outcome = f"did not hold: it shares {seed.branch} with the seed {owners[seed.branch]!r}"
        elif seed.share > HOLDING:
            outcome = f"did not hold: {seed.branch} has most of its words' tokens in only {chains}"
        else:
            place = f"subtopic of {below}" if is_nested else "branch"
            outcome = f"did not hold: no {place} has most of its words' tokens"
        notes.append(printable(f"The seed {seed.Index!r} {outcome}."))
    return notes + missing_word_notes(table["missing"].to_dict())

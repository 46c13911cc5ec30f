"""The weights of the seating move, against the reference density summed over every list of table sizes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logsumexp, softmax

from ihlda_inference.checks.ratios.oracle import LENGTHS, Density, worst_pair
from ihlda_inference.checks.rows import Row
from ihlda_inference.checks.subject import joint_draws
from ihlda_inference.convert import paths_of_slots, state_from_draw
from ihlda_inference.density import count_tables
from ihlda_inference.moves.seating import one_more_table, summed_conditional
from ihlda_inference.moves.stirling import CELL, WORD, free_cells, size_weight, stirling_numbers
from ihlda_inference.moves.table_hopping import hop_factors, hop_weight, stay_weight, weigh_document
from ihlda_inference.nodes import refresh_tree
from ihlda_inference.priors import DISCOUNT, THETA, priors_without_compiled_form
from ihlda_models import reference
from ihlda_models.draw import Documents, Draw
from ihlda_models.enumeration import partitions
from ihlda_models.spec import ModelSpec
from ihlda_models.tree import Path

Cell = tuple[Path, int]
Pairs = list[tuple[float, float]]
MOST = sum(LENGTHS) + 1  # customers or tables of a cell


def seating_rows(spec: ModelSpec, cases: int, rng: np.random.Generator) -> list[Row]:
    tables: Pairs = []
    sizes: Pairs = []
    hyperparameters: Pairs = []
    for documents, draw in joint_draws(spec, cases, rng, LENGTHS):
        case = _Case(spec, documents, draw)
        for cell in draw.tables:
            tables += case.one_more_table(cell)
            sizes += case.first_table(cell)
        for name in sorted({"discount", "theta"} & {*spec.learned} - {*priors_without_compiled_form(spec)}):
            for level in sorted({len(path) + 1 for path, _ in draw.tables}):
                hyperparameters += case.lowered(name, level, rng.uniform(0.8, 0.98))
    compared = {"one more table": tables, "a table's size": sizes, "d and θ": hyperparameters}
    return [
        worst_pair(f"seating: {name} against reference", pairs) for name, pairs in compared.items() if pairs
    ]


def summed_seating(spec: ModelSpec, documents: Documents, draw: Draw, cells: Iterable[Cell]) -> float:
    """log (M14) with the sizes of these cells summed out. Given c and t, each cell is a factor apart."""
    whole = reference.log_seating(spec, documents, draw)
    return whole + sum(
        logsumexp([log for _, log in _seatings(spec, documents, draw, cell)]) - whole for cell in cells
    )


def _seatings(
    spec: ModelSpec, documents: Documents, draw: Draw, cell: Cell
) -> Iterator[tuple[tuple[int, ...], float]]:
    """Each list of sizes with the cell's c and t, and the log density of all its labelled seatings."""
    for sizes, labelled in partitions(sum(draw.tables[cell])):
        if len(sizes) == len(draw.tables[cell]):
            seated = replace(draw, tables=draw.tables | {cell: list(sizes)})
            yield sizes, math.log(labelled) + reference.log_seating(spec, documents, seated)


class _Case:
    """Each method pairs numbers of the move with those that the reference density gives."""

    def __init__(self, spec: ModelSpec, documents: Documents, draw: Draw) -> None:
        self.spec, self.documents, self.draw = spec, documents, draw
        self._summed = partial(summed_seating, spec, documents)
        self.state = state = state_from_draw(spec, documents, draw)
        refresh_tree(state)
        (self.free, self.starts), paths = free_cells(state), paths_of_slots(state)
        self.entries = {(paths[state.cells["node"][entry[CELL]]], entry[WORD]): entry for entry in self.free}
        self.numbers = [stirling_numbers(discount, MOST, MOST) for discount in [0.0, *draw.discount]]

    def one_more_table(self, cell: Cell) -> Pairs:
        (path, word), tables = cell, self.draw.tables
        if max(tables[cell]) == 1:
            return []
        *others, largest = sorted(tables[cell])
        changed = {cell: [*others, largest - 1, 1]}
        if path and (parent := (path[:-1], word)) in tables:
            changed[parent] = [tables[parent][0] + 1, *tables[parent][1:]]
        after = self._summed(replace(self.draw, tables=tables | changed), changed)
        numbers = self.numbers[len(path) + 1], self.numbers[len(path)]
        found = one_more_table(self.state, self.entries[cell], *numbers, 0)
        return [(math.log(found), after - self._summed(self.draw, changed))]

    def first_table(self, cell: Cell) -> Pairs:
        """The first customer sits at each table with a chance in proportion to its size."""
        c, t = sum(self.draw.tables[cell]), len(self.draw.tables[cell])
        if t == 1:
            return []
        seatings, numbers = (
            dict(_seatings(self.spec, self.documents, self.draw, cell)),
            self.numbers[len(cell[0]) + 1],
        )
        total = logsumexp(list(seatings.values()))
        return [
            (
                size_weight(numbers, c, t, size) / numbers[c, t],
                sum(math.exp(log - total) * sizes.count(size) * size / c for sizes, log in seatings.items()),
            )
            for size in range(1, c - t + 2)
        ]

    def lowered(self, name: str, level: int, factor: float) -> Pairs:
        """The change of the log density when the level's d or θ is multiplied by the factor."""
        values = list(getattr(self.draw, name))
        old, values[level - 1] = values[level - 1], values[level - 1] * factor
        if not self.spec.prior(name, level).support(values[level - 1]):
            return []
        wanted, found = [], []
        kind, coordinate = (DISCOUNT, float) if name == "discount" else (THETA, math.log)
        free, held = self.free[self.starts[level] : self.starts[level + 1]], count_tables(self.state)
        moved = replace(self.draw, discount=values) if kind == DISCOUNT else replace(self.draw, theta=values)
        for draw, value in ((moved, old * factor), (self.draw, old)):
            log_jacobian = math.log(value) if kind == THETA else 0.0
            wanted.append(
                self._summed(draw, draw.tables) + reference.log_hyperprior(self.spec, draw) + log_jacobian
            )
            scratch = np.empty((MOST, MOST))
            found.append(summed_conditional(self.state, held, free, scratch, kind, level, coordinate(value)))
        return [(found[0] - found[1], wanted[0] - wanted[1])]


# What `table_hopping` would draw one token from.


DRAWS_A_CASE = 3


def hopping_rows(density: Density, cases: int) -> list[Row]:
    """The probability of each topic that serves the word, for the tokens whose cell can spare one."""
    pairs: list[tuple[float, float]] = []
    for documents, draw in joint_draws(density.spec, DRAWS_A_CASE * cases, density.rng, LENGTHS):
        state = state_from_draw(density.spec, documents, draw)
        factors, slots = hop_factors(state), {path: slot for slot, path in paths_of_slots(state).items()}
        weigh_document(state, factors, 0)
        whole = density.complete(draw) if density.is_program else draw
        for (own, word), token in _one_token_a_cell(draw, documents.words[: LENGTHS[0]].tolist()).items():
            topics = [path for path, served in draw.tables if served == word]
            found = np.array(
                [(stay_weight if t == own else hop_weight)(factors, word, slots[t]) for t in topics]
            )
            logs = [_summed(density, documents, _hopped(whole, token, word, t), word) for t in topics]
            pairs += zip(found / found.sum(), softmax(logs), strict=True)
    return [worst_pair(f"hopping token's topic probabilities against {density.name}", pairs)] if pairs else []


def _one_token_a_cell(draw: Draw, words: list[int]) -> dict[tuple[Path, int], int]:
    cells = {(draw.topics[token], word): token for token, word in enumerate(words)}
    return {cell: token for cell, token in cells.items() if max(draw.tables[cell]) > 1}


def _hopped(draw: Draw, token: int, word: int, topic: Path) -> Draw:
    """The token leaves its cell's largest table for a table of the word at this topic."""
    largest, *others = sorted(draw.tables[draw.topics[token], word], reverse=True)
    tables = draw.tables | {(draw.topics[token], word): [largest - 1, *others]}
    topics, (first, *rest) = [*draw.topics[:token], topic, *draw.topics[token + 1 :]], tables[topic, word]
    return replace(draw, topics=topics, tables=tables | {(topic, word): [first + 1, *rest]})


def _summed(density: Density, documents: Documents, draw: Draw, word: int) -> float:
    """The log density with the sizes of the word's tables summed out."""
    seatings = summed_seating(
        density.spec, documents, draw, [cell for cell in draw.tables if cell[1] == word]
    )
    return (
        density.of_discrete(documents, draw) + seatings - reference.log_seating(density.spec, documents, draw)
    )

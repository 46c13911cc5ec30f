"""What `table_hopping` would draw one token from."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ihlda_inference.checks.ratios.oracle import LENGTHS, Density, worst_pair
from ihlda_inference.checks.ratios.seating import summed_seating
from ihlda_inference.checks.rows import Row
from ihlda_inference.checks.subject import joint_draws
from ihlda_inference.convert import paths_of_slots, state_from_draw
from ihlda_inference.moves.table_hopping import hop_weight, lay_board, stay_weight, weigh_document
from ihlda_models import reference
from ihlda_models.draw import Documents, Draw
from ihlda_models.tree import Path

DRAWS_A_CASE = 3


def hopping_rows(density: Density, cases: int) -> list[Row]:
    """The probability of each topic that serves the word, for the tokens whose cell can spare one."""
    pairs: list[tuple[float, float]] = []
    for documents, draw in joint_draws(density.spec, DRAWS_A_CASE * cases, density.rng, LENGTHS):
        state = state_from_draw(density.spec, documents, draw)
        board, slots = lay_board(state), {path: slot for slot, path in paths_of_slots(state).items()}
        weigh_document(state, board, 0)
        whole = density.complete(draw) if density.is_program else draw
        for (own, word), token in _one_token_a_cell(draw, documents.words[: LENGTHS[0]].tolist()).items():
            topics = [path for path, served in draw.tables if served == word]
            found = np.array(
                [(stay_weight if t == own else hop_weight)(board, word, slots[t]) for t in topics]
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

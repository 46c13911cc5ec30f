"""`choose_width`: from the user's arguments to a width for each level."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ihlda_models.errors import InputError
from ihlda_ppl.corpus import read_corpus
from ihlda_ppl.sizing.choice import WidthChoice
from ihlda_ppl.sizing.counts import sampled
from ihlda_ppl.sizing.levels import NARROWEST, USUAL_WIDTH, Level, choose_levels

DEEPEST, WIDEST = 100, 50
CONVINCING_DROP = 0.25
COLUMNS = {"level": int, "width": int, "distinctness": float, "drop": float, "chosen": bool}


def choose_width(
    corpus: Any, depth: int = 3, *, max_width: int = 12, max_documents: int = 3000, seed: int = 0
) -> WidthChoice:
    """Suggests how many children a topic should have at each level, without a fit.

    The documents are split into 2, 3, … groups. The two most alike groups stay about equally distinct until
    a family has to be cut in two, so the width is the first after which their distinctness drops clearly.
    The next level is chosen in the same way within the groups. docs/tree-size.md has the details.

    Args:
        corpus: A `Corpus`, or anything that `read_corpus` takes.
        depth: Levels of the tree, the root's included.
        max_width: The largest width that may be chosen.
        max_documents: A larger corpus is sampled down to this many documents, which bounds the time.
        seed: Decides the sample and the clustering.

    Example:
        >>> themes = [["goal", "team", "win"], ["oven", "dough", "flour"], ["vote", "law", "party"]]
        >>> choose_width([["the", "of", *theme] * 4 for theme in themes * 10], depth=2).width
        (3,)

    References:
        Greenacre (1984), Theory and Applications of Correspondence Analysis.
        Topsøe (2000), Some inequalities for information divergence and related measures of discrimination.
    """
    if depth is None:
        raise InputError("widths are chosen level by level, so depth must be a number, not None")
    _require_whole("depth", depth, 1, DEEPEST)
    _require_whole("max_width", max_width, NARROWEST, WIDEST)
    _require_whole("max_documents", max_documents, 1)
    _require_whole("seed", seed, 0)
    corpus, rng = read_corpus(corpus), np.random.default_rng(seed)
    counts = sampled(corpus.words, corpus.offsets, max_documents, rng)

    import sklearn.cluster  # noqa: F401  (the limit below reaches only the libraries that are loaded)

    with threadpool_limits(1):  # sums in a fixed order, whatever the number of cores
        levels = dict(enumerate(choose_levels(counts, depth - 1, max_width, rng), start=2))
    rows = [
        (number, width, distinctness, drop, width == level.width)
        for number, level in levels.items()
        for width, (distinctness, drop) in enumerate(zip(level.distinctness, level.drop, strict=True), 2)
    ]
    notes = _notes(levels)
    if levels and counts.shape[0] == max_documents < len(corpus):
        notes.append(f"This rests on a sample of {max_documents:,} of the {len(corpus):,} documents.")
    return WidthChoice(
        width=tuple(int(level.width) for level in levels.values()),
        stands_out=tuple(level.stands_out for level in levels.values()),
        table=pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS),
        notes=tuple(notes),
    )


def _require_whole(name: str, value: Any, least: int, most: float = np.inf) -> None:
    """`ihlda_models.spec.require_count` would load JAX."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        allowed = f"{least} or more" if most == np.inf else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number, {allowed}; got {value!r}")


def _notes(levels: dict[int, Level]) -> list[str]:
    if not levels:
        return ["A tree of depth 1 is the root alone, so there is no width to choose."]
    notes = []
    for number, level in levels.items():
        if not len(level.distinctness):
            where = f"level {number}" + " or below" * (number < max(levels))
            advice = f" depth={number - 1} may be enough." if number > 2 else ""
            notes.append(
                f"No width stands out at {where}: the documents are too few or too alike to form groups "
                f"there, so the least, {level.width}, is used.{advice}"
            )
            break
        if not level.stands_out:
            reason = "" if level.width == USUAL_WIDTH else ", lowered to suit the documents and max_width"
            notes.append(
                f"No width stands out at level {number}, so {level.width} is used: the default{reason}. "
                "Change it freely for coarser or finer topics."
            )
        elif (drop := level.drop[level.width - 2]) < CONVINCING_DROP:
            notes.append(
                f"Width {level.width} only just stands out at level {number}, with a drop of {drop:.0%}; "
                "another seed may choose differently."
            )
    return notes

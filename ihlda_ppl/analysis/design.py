"""From a formula and a corpus's metadata to a design matrix, and the clusters of its rows."""

import ast
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import ModelSpec, SimpleFormula
from formulaic.errors import DataMismatchWarning
from formulaic.materializers.types import FactorValues
from formulaic.parser.types import Term

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed
from ihlda_ppl.analysis.columns import is_date, is_number, may_be_time, require_column
from ihlda_ppl.analysis.formulas import Formula, Uses, Values
from ihlda_ppl.corpus.metadata.types import why_text
from ihlda_ppl.corpus.values import type_of

MOST_COEFFICIENTS = 300
_DEPENDENT = 1e-9
_MOST_CELLS_AT_ONCE = 5_000_000


class Covariate(NamedTuple):
    """A factor of the formula."""

    columns: list[str]
    values: np.ndarray
    """Each document's, numbered from 0."""
    width: int
    """Its coefficients, beside an intercept."""
    is_category: bool


@dataclass(frozen=True)
class Design:
    formula: Formula
    data: pd.DataFrame
    """The formula's columns for the documents that have them all, indexed by position."""
    matrix: pd.DataFrame
    """Documents × terms."""
    covariates: list[Covariate]
    categories: frozenset[str]
    """The columns whose values are compared, and not followed along an axis."""
    missing: dict[str, int]
    """For each column with gaps, the documents that lack a value."""
    _spec: ModelSpec
    _states: dict[ast.expr, dict[str, Any]]

    @property
    def in_curves(self) -> list[str]:
        """The terms that are a curve's basis functions, and mean nothing one by one."""
        return [
            name
            for term, places in self._spec.term_indices.items()
            if Uses(self._factors(term).values()).has_curve
            for name in self.matrix.columns[places]
        ]

    @property
    def differences(self) -> dict[str, str]:
        """The terms that compare two categories, in words: party[T.Whig] is "party: Whig − Democratic"."""
        words: dict[str, str] = {}
        for factor, coding in self._spec.factor_contrasts.items():
            levels = {f"{factor.expr}[T.{level}]": level for level in coding.levels}
            column = min(Uses([self.formula.factors[factor.expr]]).columns)
            reference = next((level for name, level in levels.items() if name not in self.matrix), None)
            words |= {name: f"{column}: {level} − {reference}" for name, level in levels.items()}
        return words

    def without(self, column: str) -> np.ndarray:
        """The terms that have no part of this column, less their means, and so with no intercept."""
        kept = [
            place
            for term, places in self._spec.term_indices.items()
            if column not in Uses(self._factors(term).values()).columns
            for place in places
        ]
        matrix = self.matrix.to_numpy()[:, kept]
        matrix = (matrix - matrix.mean(axis=0))[:, np.ptp(matrix, axis=0) > 0]
        # With no intercept in the formula, a category has a dummy for each of its values.
        return matrix[:, np.abs(np.diag(_triangle(matrix))) >= _DEPENDENT]

    def mean_rows(self, cells: pd.DataFrame) -> np.ndarray:
        """For each row of `cells`, the mean of the matrix's rows, had every document those values."""
        means = np.tile(self.matrix.to_numpy().mean(axis=0), (len(cells), 1))
        for term, places in self._spec.term_indices.items():
            factors = self._factors(term)
            columns = list(Uses(factors.values()).columns)
            if not places or not set(columns) & set(cells):
                continue
            # Term by term, only the distinct values of the term's own other columns need a row.
            others, weights = pd.DataFrame(index=[0]), np.ones(1)
            if averaged := self._averaged(factors, set(cells)):
                factors = {name: node for name, node in factors.items() if name not in averaged}
                columns = list(Uses(factors.values()).columns)
            if rest := [name for name in columns if name not in cells]:
                sizes = self.data.groupby(rest, observed=True).size()
                others, weights = sizes.index.to_frame(index=False), sizes.to_numpy() / len(self.data)
            spec, step = self._spec.subset([term]), max(_MOST_CELLS_AT_ONCE // (len(others) * len(places)), 1)
            for start in range(0, len(cells), step):
                data = cells.iloc[start : start + step].merge(others, how="cross")[columns]
                with _evaluating():
                    values = _values(factors, data.astype(self.data.dtypes[columns]), self._states)
                    values |= {name: _at_mean(whole, len(data)) for name, whole in averaged.items()}
                    rows = np.asarray(spec.get_model_matrix(data[[]], values), float)
                means[start : start + step, places] = weights @ rows.reshape(-1, len(others), len(places))
        return means

    def _averaged(self, factors: dict[str, ast.expr], fixed: set[str]) -> dict[str, Any]:
        """The values of a term's factor of numbers, if it alone varies. The term is linear in it."""
        free = {name: node for name, node in factors.items() if set(Uses([node]).columns) - fixed}
        if len(free) != 1 or fixed & set(Uses(free.values()).columns):
            return {}
        with _evaluating():
            values = _values(free, self.data, self._states)
        return {name: v for name, v in values.items() if not _covariate(name, free[name], v).is_category}

    def _factors(self, term: Term) -> dict[str, ast.expr]:
        return {name: node for name, node in self.formula.factors.items() if name in term.factors}


def make_design(formula: Formula, columns: pd.DataFrame, also_needed: list[str]) -> Design:
    """The design over the documents that have a value in each column of the formula and of `also_needed`."""
    with _evaluating():
        uses = Uses(formula.factors.values())
    if not uses.columns:
        raise InputError(f"the formula {formula.text!r} names no column; choose from {listed(columns)}")
    data = pd.DataFrame({name: _column(require_column(columns, name), uses) for name in uses.columns})
    gaps = pd.DataFrame({name: columns[name].isna() for name in also_needed} | dict(data.isna().items()))
    missing = {str(name): int(count) for name, count in gaps.sum().items() if count}
    data = data[~gaps.any(axis=1)]
    if data.empty:
        raise InputError(
            f"no document has a value in all of {listed(gaps)}; take a column out of the formula"
        )
    data = data.astype({name: _plain_type(values) for name, values in data.items()})
    if constant := [name for name, values in data.items() if values.nunique() == 1]:
        raise InputError(
            f"the formula is singular: {listed(constant)} is the same in every document; take it out"
        )

    states: dict[ast.expr, dict[str, Any]] = {}
    with _evaluating():
        values = _values(formula.factors, data, states)
        covariates = {name: _covariate(name, node, values[name]) for name, node in formula.factors.items()}
        _require_few_terms(formula.terms, covariates)
        matrix = formula.terms.get_model_matrix(data[[]], values, na_action="ignore", output="numpy")
        spec = matrix.model_spec
        table = pd.DataFrame(np.asarray(matrix, float), data.index, list(spec.column_names))
    _require_full_rank(table)
    categories = uses.as_categories | {
        str(name) for name, v in data.items() if not (is_number(v) or is_date(v)) or v.nunique() == 2
    }
    return Design(formula, data, table, [*covariates.values()], frozenset(categories), missing, spec, states)


def _column(values: pd.Series, uses: Uses) -> pd.Series:
    name, kind = values.name, type_of(values)
    if kind == "list":
        raise InputError(f"the column {name!r} has lists of values, and a formula needs one a document")
    # Numbers or dates that could not be read would silently give a coefficient each.
    if (
        kind == "text"
        and (name in uses.in_arithmetic or name not in uses.as_categories)
        and (why := why_text(values))
    ):
        raise InputError(f"the column {name!r} is text{why}; for categories, put it in C()")
    if name in uses.in_arithmetic and not (is_number(values) or is_date(values)):
        raise InputError(
            f"the formula needs numbers or dates in {name!r}, which has the type {kind}, "
            f"with {listed(values.dropna().unique(), 3)}; column_types (--column-types) sets another"
        )
    return values


def _plain_type(values: pd.Series) -> Any:
    """formulaic needs NumPy's types, and not those that pandas has for columns with gaps."""
    if is_number(values) or is_date(values):
        return getattr(values.dtype, "numpy_dtype", values.dtype)
    if (
        values.dtype == "category"
    ):  # in the order of its levels, less those of the documents that were left out
        return values.cat.remove_unused_categories().dtype
    return "category" if values.nunique() <= MOST_COEFFICIENTS else object


def _values(
    factors: dict[str, ast.expr], data: pd.DataFrame, states: dict[ast.expr, dict[str, Any]]
) -> dict[str, Any]:
    """Numbers are in floating point, so that the product of two in an interaction cannot overflow."""
    values = {name: Values(data, states).value(node) for name, node in factors.items()}
    return {n: v.astype(float) if type(v) is pd.Series and is_number(v) else v for n, v in values.items()}


def _at_mean(values: Any, n_rows: int) -> Any:
    inner = getattr(values, "__wrapped__", values)
    if isinstance(inner, dict):
        means: Any = {key: np.full(n_rows, np.mean(column)) for key, column in inner.items()}
    else:
        means = np.repeat(np.asarray(inner, float).mean(axis=0, keepdims=True), n_rows, axis=0)
    return (
        pd.Series(means) if inner is values else FactorValues(means, metadata=values.__formulaic_metadata__)
    )


def _covariate(name: str, node: ast.expr, values: Any) -> Covariate:
    inner, columns = getattr(values, "__wrapped__", values), list(Uses([node]).columns)
    if not columns or not isinstance(inner, pd.Series | np.ndarray | dict):
        raise InputError(f"{name!r} in the formula does not give a value for each document")
    table = pd.DataFrame(inner)
    codes = table.groupby(list(table), observed=True, dropna=False).ngroup().to_numpy()
    # Of a single column, only C() makes something other than a plain Series.
    is_category = isinstance(inner, pd.Series) and (inner is not values or not is_number(inner))
    return Covariate(columns, codes, max(int(codes.max()), 1) if is_category else table.shape[1], is_category)


@contextmanager
def _evaluating() -> Iterator[None]:
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)  # or unlisted levels would join the reference
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # whatever a transform makes of the user's arguments
        raise InputError(f"cannot evaluate the formula: {' '.join(str(error).split())[:300]}") from error


def _require_few_terms(terms: SimpleFormula, covariates: dict[str, Covariate]) -> None:
    """Before the matrix is built, since a column of ids would make it documents × documents."""
    parts = {str(term): [c for name, c in covariates.items() if name in term.factors] for term in terms}
    sizes = {name: math.prod(c.width + c.is_category for c in part) for name, part in parts.items()}
    beside_lower_terms = sum(math.prod(c.width for c in part) for part in parts.values())
    if max(beside_lower_terms, *sizes.values()) > MOST_COEFFICIENTS:
        widest = max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"the formula has over {MOST_COEFFICIENTS} coefficients, about {sizes[widest]:,} of them for "
            f"{widest!r}; take that out, or group its values"
        )


def _triangle(matrix: np.ndarray) -> np.ndarray:
    """Its diagonal is near 0 at a column that follows from those before it."""
    return np.asarray(np.linalg.qr(matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300), mode="r"))


def is_full_rank(matrix: np.ndarray) -> bool:
    return len(matrix) > matrix.shape[1] and bool((np.abs(np.diag(_triangle(matrix))) >= _DEPENDENT).all())


def _require_full_rank(table: pd.DataFrame) -> None:
    matrix, names = table.to_numpy(), table.columns
    if not (finite := np.isfinite(matrix)).all():
        raise InputError(
            f"{listed(names[~finite.all(axis=0)], 3)} is not a finite number for "
            f"{counted((~finite.all(axis=1)).sum(), 'document')}; change the formula"
        )
    if len(matrix) <= len(names):
        raise InputError(
            f"the formula has {counted(len(names), 'coefficient')}, too many for "
            f"{counted(len(matrix), 'document')}; take terms out"
        )
    triangle = _triangle(matrix)
    for position in np.flatnonzero(np.abs(np.diag(triangle)) < _DEPENDENT)[:1]:
        weights = np.linalg.solve(triangle[:position, :position], triangle[:position, position])
        causes = names[:position][np.abs(weights) > 1e-6]
        cause = f"follows from {listed(causes, 4)}" if len(causes) else "is 0 in every document"
        cure = "add constraints='center'" if names[position].startswith(("cr(", "cc(")) else "take a term out"
        raise InputError(f"the formula is singular: {names[position]!r} {cause}; {cure}")


# Clusters: the level at which each covariate varies. docs/effects.md gives the rules.

SOURCE = "source"
"""The column in which splitting names each piece's text."""
MOST_EXCEPTIONS = 0.1
"""Of those that chance would give. One author who changed party must not make all documents independent."""
LEAST_EVIDENCE = 5
"""Exceptions that chance would give. With fewer, as in a column of nearly unique values, none is no sign."""
SPARE_GROUPS = 2
"""Beyond the covariate's coefficients, which would otherwise fit the groups exactly."""
FEWEST_OWN_VALUES = 10
"""A dose or a rating has fewer, and is given to each document by itself."""


class Level(NamedTuple):
    column: str | None
    """None if each document stands alone."""
    groups: np.ndarray
    """Each document's, numbered from 0."""

    @property
    def size(self) -> int:
        return int(self.groups.max()) + 1


def level_of(columns: pd.DataFrame, column: str | None) -> Level:
    return Level(column, np.arange(len(columns)) if column is None else _codes(columns[column]))


def find_levels(design: Design, columns: pd.DataFrame, is_split: bool) -> list[Level]:
    """The levels of all covariates, the coarsest first, without those that lie within another.

    Args:
        columns: All that is known of the design's documents.
    """
    texts = level_of(columns, SOURCE if is_split else None)
    candidates = {str(name): _codes(values) for name, values in (dict(columns) | dict(design.data)).items()}
    found = [_level_of_covariate(covariate, design, candidates, texts) for covariate in design.covariates]
    levels: list[Level] = []
    for level in sorted(found, key=lambda level: level.size):
        if not any(_lies_within(level, coarser, texts) for coarser in levels):
            levels.append(level)
    return levels


def _level_of_covariate(
    covariate: Covariate, design: Design, candidates: dict[str, np.ndarray], texts: Level
) -> Level:
    sizes = np.bincount(covariate.values)
    is_time = all(may_be_time(design.data[name]) for name in covariate.columns)
    values_are_units = is_time or (len(sizes) >= FEWEST_OWN_VALUES and 2 * sizes.max() <= sizes.sum())
    # A column with hardly more groups than the covariate has values is the covariate, or a recoding of it.
    fewest = (covariate.width + 1 if values_are_units else len(sizes)) + SPARE_GROUPS
    ranked = []
    for name, groups in candidates.items():
        known = groups >= 0
        if groups.max() + 1 < fewest or groups.max() + 1 >= texts.size:
            continue
        exceptions, by_chance = _exceptions(covariate.values[known], groups[known], texts.groups[known])
        if by_chance >= LEAST_EVIDENCE and exceptions <= MOST_EXCEPTIONS * by_chance:
            # A document that lacks a value is not left out, but stays with its own text.
            level = Level(name, pd.factorize(np.where(known, groups, -1 - texts.groups))[0])
            repeats = pd.Series(groups[known]).groupby(covariate.values[known]).nunique() > 1
            gives_no_interval = covariate.width + 1 >= len(sizes) and repeats.sum() < 2
            ranked.append(((gives_no_interval, level.size, name not in covariate.columns), level))
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else texts


def _lies_within(level: Level, coarser: Level, texts: Level) -> bool:
    exceptions, by_chance = _exceptions(coarser.groups, level.groups, texts.groups)
    return exceptions <= MOST_EXCEPTIONS * by_chance


def _exceptions(values: np.ndarray, groups: np.ndarray, texts: np.ndarray) -> tuple[int, float]:
    """How many texts lack the commonest value of their group, and about how many would by chance."""
    table = pd.DataFrame({"value": values, "group": groups, "text": texts}).drop_duplicates()
    commonest = table.groupby(["group", "value"]).size().groupby("group").max()
    unusual = 1 - table["value"].value_counts(normalize=True).max()
    return len(table) - int(commonest.sum()), unusual * (len(table) - len(commonest))


def _codes(values: pd.Series) -> np.ndarray:
    """-1 where a value is missing."""
    return pd.factorize(values.map(str, na_action="ignore") if values.dtype == object else values)[0]

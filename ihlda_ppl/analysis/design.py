"""From a formula and a corpus's metadata to a design matrix."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec, SimpleFormula, model_matrix
from formulaic.errors import DataMismatchWarning
from formulaic.parser.types import Factor
from formulaic.transforms import TRANSFORMS
from formulaic.utils.stateful_transforms import stateful_eval

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import counted, listed
from ihlda_ppl.analysis import formulas
from ihlda_ppl.analysis.columns import in_years, is_date, is_number, require_column, typed

MOST_COEFFICIENTS = 300
_DEPENDENT = 1e-9


@dataclass(frozen=True)
class Design:
    data: pd.DataFrame
    """The formula's columns for the documents that have them all, indexed by position."""
    matrix: pd.DataFrame
    """Documents × terms."""
    spec: ModelSpec
    categories: frozenset[str]
    """The columns whose values are compared, and not followed along an axis."""
    missing: dict[str, int]
    """For each column with gaps, the documents that lack a value."""

    def mean_row(self, values: dict[str, Any]) -> np.ndarray:
        """The mean of the matrix's rows, had every document these values."""
        others = self.data.assign(**values).groupby(list(self.data), observed=True).size() / len(self.data)
        data = others.index.to_frame(index=False).astype(self.data.dtypes)
        with _evaluating():
            return others.to_numpy() @ self.spec.get_model_matrix(
                _with_years(data), formulas.CONTEXT
            ).to_numpy(float)


def make_design(formula: str, columns: pd.DataFrame, also_needed: list[str]) -> Design:
    """The design over the documents that have a value in each column of the formula and of `also_needed`."""
    terms = formulas.parse(formula)
    read = formulas.Reader(terms)
    if not read.columns:
        raise InputError(f"the formula {formula!r} names no column; choose from {listed(columns)}")
    data = pd.DataFrame({name: _covariate(require_column(columns, name), read) for name in read.columns})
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

    numbers = _with_years(data)
    with _evaluating():
        _require_few_terms(terms, numbers)
        matrix = model_matrix(terms, numbers, context=formulas.CONTEXT, na_action="ignore")
        table = pd.DataFrame(matrix.to_numpy(float), data.index, list(matrix.columns))
    _require_full_rank(table)
    categories = read.as_categories | {
        str(name) for name, v in data.items() if not (is_number(v) or is_date(v)) or v.nunique() == 2
    }
    return Design(data, table, matrix.model_spec, frozenset(categories), missing)


def _covariate(values: pd.Series, read: formulas.Reader) -> pd.Series:
    if values.dtype == object and values.map(lambda value: isinstance(value, list | dict)).any():
        raise InputError(
            f"the column {values.name!r} has lists of values, and a formula needs one a document"
        )
    if values.dtype == object and pd.api.types.infer_dtype(values) == "boolean":
        return values.astype("boolean")
    if values.name in read.in_arithmetic or values.name not in read.as_categories:
        values = typed(values)
    if is_number(values) or is_date(values):
        return values
    if values.name in read.in_arithmetic:
        raise InputError(
            f"the formula needs numbers or dates in {values.name!r}, "
            f"which has {listed(values.dropna().unique(), 3)}"
        )
    return values.astype("string").str.strip().replace("", None)


def _plain_type(values: pd.Series) -> Any:
    """formulaic needs NumPy's types, and not those that pandas has for columns with gaps."""
    if is_number(values) or is_date(values):
        return getattr(values.dtype, "numpy_dtype", values.dtype)
    return "category" if values.nunique() <= MOST_COEFFICIENTS else object


def _with_years(data: pd.DataFrame) -> pd.DataFrame:
    return data.assign(**{str(name): in_years(values) for name, values in data.items() if is_date(values)})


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


def _require_few_terms(terms: SimpleFormula, data: pd.DataFrame) -> None:
    """Before the matrix is built, since a column of ids would make it documents × documents."""
    widths = {factor: _width(factor, data) for factor in {f for term in terms for f in term.factors}}
    sizes = {str(term): math.prod(widths[factor] for factor in term.factors) for term in terms}
    if sum(sizes.values()) > MOST_COEFFICIENTS:
        widest = max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"the formula has over {MOST_COEFFICIENTS} coefficients, about {sizes[widest]:,} of them for "
            f"{widest!r}; take that out, or group its values"
        )


def _width(factor: Factor, data: pd.DataFrame) -> int:
    if factor.eval_method is Factor.EvalMethod.LITERAL:
        return 1
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        values = data[factor.expr]
    else:
        values = stateful_eval(
            factor.expr, TRANSFORMS | formulas.CONTEXT | dict(data.items()), None, None, None
        )
    inner = getattr(values, "__wrapped__", values)
    if isinstance(inner, dict):
        return len(inner)
    if np.ndim(inner) == 2:
        return inner.shape[1]
    is_category = factor.expr.startswith("C(") or not is_number(pd.Series(inner))
    return max(pd.Series(inner).nunique() - 1, 1) if is_category else 1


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
    scaled = matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)
    triangle = np.asarray(np.linalg.qr(scaled, mode="r"))
    for position in np.flatnonzero(np.abs(np.diag(triangle)) < _DEPENDENT)[:1]:
        weights = np.linalg.solve(triangle[:position, :position], triangle[:position, position])
        causes = names[:position][np.abs(weights) > 1e-6]
        cause = f"follows from {listed(causes, 4)}" if len(causes) else "is 0 in every document"
        cure = "add constraints='center'" if names[position].startswith(("cr(", "cc(")) else "take a term out"
        raise InputError(f"the formula is singular: {names[position]!r} {cause}; {cure}")

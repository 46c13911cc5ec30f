"""The arithmetic, comparisons and logic of queries and formulas, computed from their syntax trees.

Nothing is handed to `eval`, so an expression can do only what is spelt out here.
"""

import ast
import operator
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed, printable
from ihlda_ppl.corpus.metadata.dates import YEAR_LAST, read_dates
from ihlda_ppl.corpus.metadata.types import why_text
from ihlda_ppl.corpus.values import as_name, type_of
from ihlda_ppl.read_options import spelled

_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_COMPARISONS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
METHODS = ("isna", "notna", "isnull", "notnull", "isin", "between")
_DOTTED = rf"(?<![\w.])[^\W\d]\w*+(?:\.(?!(?:dt|str)\.|(?:{'|'.join(METHODS)})\s*+\(|__)\w++)++"
_TEXT_OR_SIGN = re.compile(
    rf"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|(`[^`]*+`|{_DOTTED})|&&?|\|\|?|\^|%in%|!(?!=)"""
)
_WORDS = {"&": " and ", "|": " or ", "^": "**", "%": " in ", "!": " not "}
_LARGEST_WHOLE = 2.0**63
_ORDERED = ["number", "date", "truth", "ordered"]


def parse(text: str, signs_as_words: bool = True) -> ast.expr:
    """The tree, or a `SyntaxError`. A name in backticks keeps them.

    As in R, `party.name` is one name, and & | ! ^ %in% are `and`, `or`, `not`, `**` and `in`.
    Without `signs_as_words`, the first three stay signs, as they do in the name of a term.
    """
    words = _WORDS if signs_as_words else _WORDS | {"&": "&", "|": "|", "!": "~"}
    quoted: dict[str, str] = {}
    prefix = "quoted" + "_" * (text.count("_") + 1)  # no name in the text can start so

    def rewrite(match: re.Match[str]) -> str:
        if match[1] is None:
            return words.get(match[0][0], match[0])
        quoted[name := f"{prefix}{len(quoted)}"] = match[1]
        return f" {name} "

    try:
        with warnings.catch_warnings(action="ignore"):  # Python's advice on escapes, as in '\d'
            tree = ast.parse(_TEXT_OR_SIGN.sub(rewrite, text).strip(), mode="eval").body
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError("it is too deeply nested, or is not text") from error
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = quoted.get(node.id, node.id)
    return tree


def column_name(node: ast.Name) -> str:
    return node.id[1:-1] if node.id.startswith("`") else node.id


class Evaluator(ABC):
    """Gives an expression's value: a Series, or a constant."""

    @abstractmethod
    def other(self, node: ast.expr) -> Any:
        """The value of a name or a call. All else must be refused."""

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.List(items) | ast.Tuple(items):
                return [self.value(item) for item in items]
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return _truth(self.value(operand)) ^ True
            case ast.UnaryOp(sign, operand):
                return _calculate(operator.mul, -1 if isinstance(sign, ast.USub) else 1, self.value(operand))
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                return _calculate(_ARITHMETIC[type(sign)], self.value(left), self.value(right))
            case ast.BoolOp(word, parts):
                join = operator.and_ if isinstance(word, ast.And) else operator.or_
                return reduce(join, (_truth(self.value(part)) for part in parts))
            case ast.Compare(left, signs, others) if not any(
                isinstance(s, ast.Is | ast.IsNot) for s in signs
            ):
                sides = self.sides([left, *others])
                return reduce(operator.and_, map(compare, signs, sides, sides[1:]))
        return self.other(node)

    def sides(self, nodes: list[ast.expr]) -> list[Any]:
        """The values that a comparison compares."""
        return [self.value(node) for node in nodes]

    def call(self, function: Callable[..., Any], node: ast.Call) -> Any:
        options = {str(keyword.arg): self.value(keyword.value) for keyword in node.keywords}
        return function(*map(self.value, node.args), **options)


def as_numbers(value: Any, whole: bool = False) -> Any:
    """In 64 bits, with truth values as 0 and 1."""
    if isinstance(value, pd.Series) and pd.api.types.is_numeric_dtype(value):
        kind = "Int64" if whole else "Float64"  # these keep the gaps that NumPy's cannot
        return value.astype(kind.lower() if isinstance(value.dtype, np.dtype) else kind)
    if isinstance(value, int | float | np.integer | np.floating):
        return np.int64(value) if whole else np.float64(value)
    raise InputError(f"arithmetic takes single numbers or columns of them, and not {_described(value)}")


def _calculate(operation: Any, *operands: Any) -> Any:
    """In floating point, which neither wraps round nor takes long. Whole numbers stay exact if they fit."""
    with np.errstate(all="ignore"):
        result = operation(*(numbers := [as_numbers(operand) for operand in operands]))
    if np.ndim(result) == 0 and not np.isfinite(result):
        raise InputError("a number in it is too large, or is not defined")
    is_exact = (
        operation is not operator.truediv
        and all(pd.Series(operand).dtype.kind in "biu" for operand in operands)
        and all((pd.Series(number).abs() < _LARGEST_WHOLE).all() for number in (*numbers, 2 * result))
        and (operation is not operator.pow or (pd.Series(numbers[1]) >= 0).all())
    )
    return operation(*(as_numbers(operand, whole=True) for operand in operands)) if is_exact else result


def _truth(value: Any) -> Any:
    if not isinstance(value, list) and pd.Series(value).dropna().isin([0, 1]).all():
        return value.astype("boolean") if isinstance(value, pd.Series) else bool(value)
    raise InputError(f"'and', 'or' and 'not' take what is true or false, and not {_described(value)}")


def compare(sign: ast.cmpop, left: Any, right: Any) -> Any:
    """By the column's type. The result is missing wherever a value is."""
    is_order = not isinstance(sign, ast.Eq | ast.NotEq | ast.In | ast.NotIn)
    columns = [side for side in (left, right) if isinstance(side, pd.Series)]
    for column in columns if is_order else ():
        require_type(_plain(column) if type_of(column) == "category" else column, _ORDERED, "has no order")
    if len(columns) == 1:
        left, right = (
            _alike(left, right, is_order) if left is columns[0] else _alike(right, left, is_order)[::-1]
        )
    elif columns and not (is_order and type_of(left) == "ordered"):
        left, right = _plain(left), _plain(right)
    if isinstance(sign, ast.In | ast.NotIn) or (not is_order and list in (type(left), type(right))):
        column, values = (left, right) if isinstance(left, pd.Series) else (right, left)  # `'Whig' in party`
        if not columns:
            raise InputError(f"only a column can be looked up in a list, and not {_described(column)}")
        found = column.isin(values if isinstance(values, list | pd.Series) else [values])
        result, columns = found if isinstance(sign, ast.In | ast.Eq) else ~found, [column]
    else:
        result = _COMPARISONS[type(sign)](left, right)
    gaps = reduce(operator.or_, (column.isna() for column in columns), False)
    return result.astype("boolean").mask(gaps) if np.any(gaps) else result


def require_type(column: pd.Series, kinds: list[str], lack: str) -> pd.Series:
    if (kind := type_of(column)) not in kinds:
        cause = (kind == "text" and why_text(column)) or f"; {spelled('column_types')} sets another type"
        raise InputError(f"the column {column.name!r} has the type {kind}, which {lack}{cause}")
    return column


def _plain(column: pd.Series) -> pd.Series:
    return column.astype(object).infer_objects() if column.dtype == "category" else column


def _alike(column: pd.Series, value: Any, is_order: bool) -> tuple[pd.Series, Any]:
    """The column and a constant, or a list of them, in one type. A date stands for its whole day or year."""
    values, kind = value if isinstance(value, list) else [value], type_of(column)
    if kind == "date":
        values = list(map(_period, values))
        if len(units := {period.freqstr for period in values}) != 1:
            raise InputError("the dates of a list must all be years, all months or all days")
        column = column.dt.tz_localize(None).dt.to_period(units.pop())
    elif kind == "ordered" and is_order:
        if str(value) not in (levels := list(map(str, column.cat.categories))):
            raise InputError(f"{value!r} is not a level of {column.name!r}, which has {listed(levels)}")
        return column.cat.codes, levels.index(str(value))
    elif type_of(column := _plain(column)) == "text":
        values = [item if isinstance(item, str) else as_name(item) for item in values]
    elif any(isinstance(item, str) for item in values):
        with suppress(ValueError):
            return column, pd.to_numeric(values).tolist() if isinstance(value, list) else pd.to_numeric(value)
        raise InputError(
            f"the column {column.name!r} has the type {kind}, so it cannot be compared with {value!r}"
        )
    return column, values if isinstance(value, list) else values[0]


def _period(value: Any) -> pd.Period:
    text = str(value).strip()
    if YEAR_LAST.search(text) or (date := read_dates([text], "date", None, is_asked=True).get(text)) is None:
        raise InputError(f"write the date {value!r} with the year first, as in '1945-05-08'")
    units = {r"\d{4}": "Y", r"(?i).*Q\d.*": "Q", r"\d{4}\D?\d\d?|\D+\d{4}": "M", r"\d{8}|(?!\d+$)[^:T]+": "D"}
    return date.to_period(next((unit for form, unit in units.items() if re.fullmatch(form, text)), "us"))


def _described(value: Any) -> str:
    if isinstance(value, pd.Series):
        return f"the values of {value.name!r}"
    return printable(repr(value), 40) if np.isscalar(value) else "several values at once"


# Queries, in the syntax of pandas' `DataFrame.query`

LONGEST_QUERY = 10_000

_TEXT_METHODS = ("contains", "startswith", "endswith", "lower")
_ONLY = f"a query may only compare columns, and call {', '.join(METHODS + _TEXT_METHODS)}"


def matching(query: str, columns: Mapping[str, pd.Series]) -> np.ndarray:
    """Which rows the query is true of. Of a missing value, neither a comparison nor its opposite is."""
    try:
        result = _Query(columns).value(_parse(query))
        if not isinstance(result, pd.Series) or pd.api.types.infer_dtype(result) != "boolean":
            raise InputError("it must be true or false of each document, as is 'year >= 1945'")
    except Exception as error:  # pandas has many ways to say that a comparison makes no sense
        raise InputError(f"cannot select by {printable(query, 100)!r}: {printable(error, 1000)}") from error
    return result.astype("boolean").fillna(False).to_numpy(bool)


def _parse(query: str) -> ast.expr:
    if len(query) > LONGEST_QUERY:
        raise InputError(f"it has over {LONGEST_QUERY:,} characters; select by a list of ids")
    try:
        tree = parse(query)
    except SyntaxError as error:
        raise InputError(
            "write it as in \"year >= 1945 and party == 'Whig'\", with `backticks` round a name with spaces"
        ) from error
    if any(isinstance(node, ast.Mult | ast.Pow) for node in ast.walk(tree)):
        raise InputError(_ONLY)
    return tree


class _Query(Evaluator):
    def __init__(self, columns: Mapping[str, pd.Series]) -> None:
        self.columns = columns

    def other(self, node: ast.expr) -> Any:
        match node:
            case ast.Name():
                if (name := column_name(node)) not in self.columns:
                    only = listed(self.columns, 20)
                    raise InputError(f"there is no column {name!r}, only {only}; text goes in quotes")
                return self.columns[name]
            case ast.Attribute(ast.Attribute(owner, "dt"), "year" | "month" | "day" as part):
                return getattr(require_type(self.value(owner), ["date"], f"has no {part}").dt, part)
            case ast.Call(ast.Attribute(ast.Attribute(owner, "str"), method)) if method in _TEXT_METHODS:
                texts = require_type(
                    self.value(owner), ["text", "category", "ordered"], "has no letters"
                ).astype("string")
                return self.call(
                    partial(_contains, texts) if method == "contains" else getattr(texts.str, method), node
                )
            case ast.Call(ast.Attribute(owner, "isin"), [values], []):
                return compare(ast.In(), self.value(owner), self.value(values))
            case ast.Call(ast.Attribute(owner, "between")):
                return self.call(partial(_between, self.value(owner)), node)
            case ast.Call(ast.Attribute(owner, method), [], []) if method in METHODS:
                return getattr(self.value(owner), method)()
        raise InputError(_ONLY)


def _between(values: pd.Series, left: Any, right: Any, inclusive: str = "both") -> pd.Series:
    above, below = {
        "both": (ast.GtE, ast.LtE),
        "left": (ast.GtE, ast.Lt),
        "right": (ast.Gt, ast.LtE),
        "neither": (ast.Gt, ast.Lt),
    }[inclusive]
    return compare(above(), values, left) & compare(below(), values, right)


def _contains(texts: pd.Series, pat: str, case: bool = True, na: Any = None, regex: bool = True) -> pd.Series:
    """By RE2, whose time is linear in the text, whatever the pattern."""
    search = compute.match_substring_regex if regex else compute.match_substring
    found = pd.Series(search(pa.array(texts), pat, ignore_case=not case).to_pylist(), texts.index, "boolean")
    return found if na is None else found.fillna(na)

"""Queries on metadata. pandas evaluates them, once they are known to hold nothing but comparisons."""

import ast
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import listed, printable
from ihlda_ppl.corpus.dates import YEAR_LAST, as_dates
from ihlda_ppl.corpus.metadata import plain_value

LONGEST_QUERY = 10_000

_SYNTAX = (
    *(
        ast.Expression,
        ast.Name,
        ast.Load,
        ast.Constant,
        ast.List,
        ast.Tuple,
        ast.Attribute,
        ast.Call,
        ast.keyword,
    ),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.Invert, ast.USub),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Div, ast.FloorDiv, ast.Mod),
)
_METHODS = (
    "isna",
    "notna",
    "isnull",
    "notnull",
    "isin",
    "between",
    "contains",
    "startswith",
    "endswith",
    "lower",
)
_ATTRIBUTES = (*_METHODS, "str", "dt", "year", "month", "day")
_TEXT_OR_SIGN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|`([^`]*+)`|&&?|\|\|?""")


def matching(query: str, columns: Mapping[str, pd.Series]) -> np.ndarray:
    """Which rows the query is true of. A comparison that comes out missing counts as false."""
    tree, quoted = _parse(query)
    for node in ast.walk(tree):
        _check(node, query)
    binder = _Binder(query, {name: columns.get(quoted.get(name, name)) for name in _names(tree)})
    if unknown := [quoted.get(name, name) for name, column in binder.columns.items() if column is None]:
        raise _refusal(
            query, f"there is no column {unknown[0]!r}, only {listed(columns, 20)}; text goes in quotes"
        )
    try:
        expression = ast.unparse(binder.visit(tree))
        result = pd.eval(
            expression, engine="python", resolvers=[binder.values], local_dict={}, global_dict={}
        )
    except InputError:
        raise
    except Exception as error:  # pandas has many ways to say that a comparison makes no sense
        raise _refusal(query, printable(error, 200)) from error
    if not isinstance(result, pd.Series) or pd.api.types.infer_dtype(result) != "boolean":
        raise _refusal(query, "it must be true or false of each document, as is 'year >= 1945'")
    return result.astype("boolean").fillna(False).to_numpy(bool)


def _parse(query: str) -> tuple[ast.Expression, dict[str, str]]:
    quoted: dict[str, str] = {}

    def rewrite(match: re.Match[str]) -> str:
        if match[1] is None:
            return {"&": " and ", "|": " or "}.get(match[0][0], match[0])
        quoted[name := f"_quoted_{len(quoted)}"] = match[1]
        return f" {name} "

    if len(query) > LONGEST_QUERY:
        raise _refusal(query, f"it has over {LONGEST_QUERY:,} characters; select by a list of ids")
    try:
        return ast.parse(_TEXT_OR_SIGN.sub(rewrite, query).strip(), mode="eval"), quoted
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        advice = (
            "write it as in \"year >= 1945 and party == 'Whig'\", with `backticks` round a name with spaces"
        )
        raise _refusal(query, advice) from error


def _check(node: ast.AST, query: str) -> None:
    is_allowed = isinstance(node, _SYNTAX)
    if isinstance(node, ast.Attribute):
        is_allowed = node.attr in _ATTRIBUTES
    elif isinstance(node, ast.Call):
        is_allowed = isinstance(node.func, ast.Attribute) and node.func.attr in _METHODS
    elif isinstance(node, ast.BinOp):  # '%9999999999d' % 1 would fill the memory
        is_allowed = not any(
            isinstance(n, ast.Constant) and isinstance(n.value, str | bytes) for n in ast.walk(node)
        )
    elif isinstance(node, ast.Constant) and YEAR_LAST.fullmatch(str(node.value)):
        raise _refusal(query, f"write the date {node.value!r} with the year first, as in '1945-05-08'")
    if not is_allowed:
        raise _refusal(query, f"a query may only compare columns, and call {', '.join(_METHODS)}")


def _names(tree: ast.AST) -> list[str]:
    return [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]


class _Binder(ast.NodeTransformer):
    """Puts a variable for each column. Dates are compared as dates, also where they are kept as text."""

    def __init__(self, query: str, columns: dict[str, Any]) -> None:
        self.query, self.columns = query, columns
        self.values: dict[str, Any] = {}

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._variable(self.columns[node.id])

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr in ("dt", "between") and (dates := self._dates(node.value)) is not None:
            return ast.Attribute(self._variable(dates), node.attr)
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        parts = [(part, self._dates(part)) for part in (node.left, *node.comparators)]
        if all(dates is None for _, dates in parts):
            return self.generic_visit(node)
        left, *right = (self._as_date(part) if d is None else self._variable(d) for part, d in parts)
        return ast.Compare(left, node.ops, right)

    def _variable(self, value: Any) -> ast.expr:
        self.values[name := f"value_{len(self.values)}"] = value
        return ast.Name(name)

    def _as_date(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.List | ast.Tuple):
            return self._variable([pd.Timestamp(str(item)) for item in ast.literal_eval(node)])
        return (
            self._variable(pd.Timestamp(str(node.value)))
            if isinstance(node, ast.Constant)
            else self.visit(node)
        )

    def _dates(self, node: ast.expr) -> pd.Series | None:
        column = self.columns[node.id] if isinstance(node, ast.Name) else None
        if column is None or column.dtype.kind != "O":
            return column if column is not None and column.dtype.kind == "M" else None
        try:
            dates = as_dates([plain_value(cell) for cell in column.tolist()])
        except InputError as error:
            raise _refusal(self.query, f"in the column {column.name!r}, {error}") from error
        return None if dates is None else pd.Series(dates, column.index, "datetime64[us]")


def _refusal(query: str, cause: str) -> InputError:
    return InputError(f"cannot select by {printable(query, 100)!r}: {cause}")

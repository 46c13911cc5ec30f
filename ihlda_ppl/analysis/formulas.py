"""Formulas as data.

formulaic would hand a factor such as `bs(year, df=5)` to `eval`, some even while it parses. So it is given
only the operators between the factors, and each of those is computed from its syntax tree.
"""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import ASTNode, Factor, Term, Token
from formulaic.transforms import TRANSFORMS

from ihlda_models.errors import InputError
from ihlda_ppl._util.text import printable
from ihlda_ppl.analysis.columns import in_years, is_date
from ihlda_ppl.corpus.metadata import expressions
from ihlda_ppl.corpus.metadata.expressions import Evaluator, as_numbers, column_name

INTERCEPT = "Intercept"
MOST_CHARACTERS, MOST_PRODUCTS = 1000, 10_000
_BETWEEN_FACTORS = re.compile(r"[-+*/:^()]+|in|[0-9]+\.?[0-9]*|\.[0-9]+")


@dataclass(frozen=True)
class Formula:
    text: str
    terms: SimpleFormula
    factors: dict[str, ast.expr]
    """By the names under which `terms` looks them up."""


def on_column(function: str, column: str, **options: int) -> Formula:
    """One function of one column, whose name may be anything, since it is never parsed."""
    keywords = [ast.keyword(name, ast.Constant(value)) for name, value in options.items()]
    name = ast.unparse(call := ast.Call(ast.Name(function), [ast.Name(f"`{column}`")], keywords))
    terms = [Term([Factor("1", eval_method="literal")]), Term([Factor(name, eval_method="lookup")])]
    return Formula(name, SimpleFormula(terms), {name: call})


def parse(formula: object) -> Formula:
    """A right-hand side. Nothing is evaluated."""
    if not isinstance(formula, str) or not formula.strip():
        raise InputError(f"formula must be text such as 'party + bs(year, df=5)'; got {formula!r}")
    if len(formula) > MOST_CHARACTERS:
        raise InputError(f"the formula has over {MOST_CHARACTERS:,} characters; take terms out")
    try:
        return _parse(formula)
    except InputError:
        raise
    except (
        FormulaicError,
        SyntaxError,
        ValueError,
        TypeError,
        RecursionError,
        LookupError,
        StopIteration,
    ) as error:
        cause = error.msg if isinstance(error, SyntaxError) else str(error).strip().partition("\n")[0]
        if isinstance(error, FormulaicError):  # which knows the factors only by their stand-ins
            cause = re.sub(r"`factor\d+`", "a term", cause)
        raise InputError(
            f"cannot read the formula {formula!r}: {printable(cause).rstrip('.') or 'it is incomplete'}; "
            "put a name that has spaces in `backticks`"
        ) from None


def _parse(formula: str) -> Formula:
    tokens = list(tokenize(formula.strip().removeprefix("~")))
    # A column that is called the same as another factor, or as a number, goes by its name in backticks.
    taken = {INTERCEPT, "1", *(_name(token, set()) for token in tokens if token.kind is not Token.Kind.NAME)}
    factors: dict[str, ast.expr] = {}
    pieces = []
    for token in tokens:
        if token.kind in (Token.Kind.NAME, Token.Kind.PYTHON):
            is_column, name = token.kind is Token.Kind.NAME, _name(token, taken)
            factors[name] = (
                ast.Name(f"`{token.token}`") if is_column else FromR().visit(expressions.parse(token.token))
            )
            pieces.append(f"factor{list(factors).index(name)}")
        elif "~" in token.token:
            raise InputError(
                "the formula takes only the columns, as in 'party + year'; the shares are its left side"
            )
        elif _BETWEEN_FACTORS.fullmatch(token.token):
            pieces.append("%in%" if token.token == "in" else token.token)
        else:
            raise SyntaxError(f"{token.token!r} has no meaning between terms")
    parser, skeleton = DefaultFormulaParser(), " ".join(pieces)
    _count_products(parser.get_ast(skeleton))
    named = {f"factor{n}": Factor(name, eval_method="lookup") for n, name in enumerate(factors)}
    terms = [Term(named.get(f.expr, f) for f in term.factors) for term in parser.get_terms(skeleton).root]
    used = [f.expr for term in SimpleFormula(terms) for f in term.factors if f.expr in factors]
    return Formula(formula, SimpleFormula(terms), {name: factors[name] for name in used})


def _name(token: Token, taken: set[str]) -> str:
    if token.kind is not Token.Kind.PYTHON:
        return f"`{token.token}`" if token.token in taken else token.token
    return ast.unparse(expressions.parse(token.token, signs_as_words=False))


def _count_products(node: ASTNode | Token | None) -> int:
    """How many terms the operators multiply out to, at most. Too many are refused before they are formed."""
    if not isinstance(node, ASTNode):
        return 1
    counts, symbol = [_count_products(part) for part in node.args], node.operator.symbol
    count = sum(counts)
    if symbol in ("*", ":"):
        count = counts[0] * counts[1] + count * (symbol == "*")
    elif symbol in ("**", "^"):
        power = list(node.args)[1]
        if not isinstance(power, Token) or not power.token.isdecimal():
            raise SyntaxError("a power of terms must be a whole number; for a square, write I(x ** 2)")
        if counts[0] == 1 and int(power.token) > 1:
            raise InputError(
                f"between terms, {symbol} makes interactions, so x{symbol}{power.token} would be just x; "
                f"write I(x^{power.token}) for the power, or poly(x, {power.token}) for a curve"
            )
        count = max(counts[0], 2) ** min(int(power.token), 20)
    if count > MOST_PRODUCTS:
        raise InputError("the formula has too many terms, or too high a power; for a curve, use bs(x, df=5)")
    return count


# What a factor may hold, and its values

_SPLINES = ("bs", "cr", "cc", "poly", "s")
_STATEFUL = (*_SPLINES, "center", "scale", "standardize")
_PLAIN = ("log", "log2", "log10", "log1p", "exp", "sqrt")
_CODINGS = {name: TRANSFORMS[name] for name in ("C", "I", "Treatment", "Sum")} | {
    f"contr.{name}": getattr(TRANSFORMS["contr"], name) for name in ("treatment", "sum")
}
_CONTRASTS = set(_CODINGS) - {"C", "I"}
_CONSTANTS = {"TRUE": True, "FALSE": False}
_FROM_R = {"factor": "C", "as.factor": "C", "as_factor": "C", "s": "bs", "ns": "cr"}
_FUNCTIONS = (*_STATEFUL, *_CODINGS, *_PLAIN, *(f"np.{name}" for name in _PLAIN))
MOST_BASIS_FUNCTIONS = 100
SMOOTH_DF = 10
"""Of `s(x)`, as in the R package stm."""


class FromR(ast.NodeTransformer):
    """Rewrites R's spellings as formulaic's."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_CONSTANTS[node.id]) if node.id in _CONSTANTS else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name, arguments = ast.unparse(node.func), node.args
        options = {keyword.arg: keyword.value for keyword in node.keywords}
        if name == "c" and not options:
            return ast.List(arguments)
        if name == "relevel" and len(given := [*arguments, *options.values()]) == 2:
            is_factor = isinstance(given[0], ast.Call) and ast.unparse(given[0].func) == "C" and given[0].args
            column = given[0].args[0] if is_factor else given[0]  # type: ignore[attr-defined]
            return ast.Call(ast.Name("C"), [column, ast.Call(ast.Name("Treatment"), given[1:], [])], [])
        if name == "C" and arguments[1:] and ast.unparse(arguments[1]) in _CONTRASTS:
            arguments[1] = ast.Call(arguments[1], [], [])
        if name == "s":
            options = {"df" if key == "k" else key: value for key, value in options.items()}
        if name == "ns":
            options["constraints"] = ast.Constant("center")
        if name == "s" and not arguments[1:] and not {"df", "knots"} & set(options):
            return node  # its size depends on the documents
        keywords = [ast.keyword(key, value) for key, value in options.items()]
        return ast.Call(ast.Name(_FROM_R[name]) if name in _FROM_R else node.func, arguments, keywords)


class Uses:
    """Checks factors, and collects the columns that they name."""

    def __init__(self, factors: Iterable[ast.expr]) -> None:
        self.columns: dict[str, None] = {}
        self.in_arithmetic: set[str] = set()
        """Columns that must hold numbers."""
        self.as_categories: set[str] = set()
        """Columns that stand alone in `C()`."""
        self.has_curve = False
        self._check_all(factors, numeric=False)

    def _check(self, node: ast.expr, numeric: bool) -> None:
        match node:
            case ast.Name():
                self.columns[column := column_name(node)] = None
                if numeric:
                    self.in_arithmetic.add(column)
            case ast.Constant(value) if isinstance(value, int | float) or not numeric:
                pass
            case ast.List(items) | ast.Tuple(items) if not numeric:
                self._check_all(items, numeric=False)
            case ast.UnaryOp(_, operand):
                self._check(operand, numeric=True)
            case ast.BinOp(left, _, right):
                self._check_all([left, right], numeric=True)
            case ast.BoolOp(_, parts):
                self._check_all(parts, numeric=True)
            case ast.Compare(left, _, others):
                self._check_all([left, *others], numeric=False)
            case ast.Call(function) if ast.unparse(function) in _FUNCTIONS:
                self._check_call(node, ast.unparse(function))
            case _:
                raise _refusal(node)

    def _check_all(self, nodes: Iterable[ast.expr], numeric: bool) -> None:
        for node in nodes:
            self._check(node, numeric)

    def _check_call(self, call: ast.Call, name: str) -> None:
        options = {keyword.arg or "_": keyword.value for keyword in call.keywords}
        if any(key.startswith("_") for key in options):
            raise _refusal(call)
        if name in _SPLINES:
            self.has_curve = True
            sizes = [*call.args[1:2], *(options[key] for key in ("df", "degree") if key in options)]
            if call.args[2:] or not all(_is_small_count(size) for size in sizes):
                raise InputError(
                    f"{name}() takes df or degree as a whole number up to {MOST_BASIS_FUNCTIONS}, and its "
                    f"other arguments by name; got {ast.unparse(call)[:60]!r}"
                )
        if name == "C" and call.args and isinstance(first := call.args[0], ast.Name):
            self.as_categories.add(column_name(first))
        self._check_all(call.args[:1], numeric=name not in _CODINGS)
        self._check_all([*call.args[1:], *options.values()], numeric=False)


class Values(Evaluator):
    """Of factors that `Uses` has checked.

    Args:
        states: What each call has learnt from the documents, such as a mean or knots. It is filled on first
            use, and then holds for other data.
    """

    def __init__(self, data: pd.DataFrame, states: dict[ast.expr, dict[str, Any]]) -> None:
        self._data, self._states = data, states

    def sides(self, nodes: list[ast.expr]) -> list[Any]:
        """A date is compared with a date or a whole year as in a query, and otherwise in years."""
        values = super().sides(nodes)
        if sum(not isinstance(value, str | int | list) for value in values) > 1:
            return values
        return [
            self._data[column_name(n)] if isinstance(n, ast.Name) else v
            for n, v in zip(nodes, values, strict=True)
        ]

    def other(self, node: ast.expr) -> Any:
        match node:
            case ast.Name():
                return in_years(values) if is_date(values := self._data[column_name(node)]) else values
            case ast.Call(ast.Name("s"), [argument], []):
                state, values = self._states.setdefault(node, {}), as_numbers(self.value(argument))
                df = state.setdefault("df", min(SMOOTH_DF, values.nunique() - 1))
                return TRANSFORMS["bs"](values, df=df, degree=min(df, 3), _state=state)
            case ast.Call(function) if (name := ast.unparse(function)) in _CODINGS:
                return self.call(_CODINGS[name], node)
            case ast.Call(function, [_, *_]) if (name := ast.unparse(function)) in _STATEFUL and name != "s":
                state = self._states.setdefault(node, {})
                values = self.call(
                    lambda x, *rest, **options: TRANSFORMS[name](
                        as_numbers(x), *rest, _state=state, **options
                    ),
                    node,
                )
                return values if name in _SPLINES else pd.Series(values, self._data.index)
            case ast.Call(function, [argument], []) if (name := ast.unparse(function)) in _FUNCTIONS:
                return getattr(np, name.removeprefix("np."))(as_numbers(self.value(argument)))
        raise _refusal(node)


def _refusal(node: ast.expr) -> InputError:
    return InputError(
        f"a formula cannot hold {ast.unparse(node)[:60]!r}; it takes columns, arithmetic, "
        f"comparisons and {', '.join(name for name in _FUNCTIONS if '.' not in name)}, ns, factor, relevel"
    )


def _is_small_count(node: ast.expr) -> bool:
    return (
        isinstance(node, ast.Constant) and isinstance(node.value, int) and node.value <= MOST_BASIS_FUNCTIONS
    )

"""Formulas as data. formulaic hands a term such as `bs(year, df=5)` to `eval`, so each is checked first."""

import ast
import re

import numpy as np
from formulaic import SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.formula import Formula
from formulaic.parser.types import Factor
from formulaic.utils.code import sanitize_variable_names

from ihlda_models.errors import InputError

SPLINES = ("bs", "cr", "cc", "poly")
IN_CURVE = rf"\b(?:{'|'.join(SPLINES)})\("
"""Matches the name of a term that is one of a curve's basis functions."""
_STATEFUL = (*SPLINES, "center", "scale", "standardize")
FUNCTIONS = (
    *_STATEFUL,
    *("C", "I", "Treatment", "Sum", "contr.treatment", "contr.sum"),
    *(
        "log",
        "log2",
        "log10",
        "exp",
        "sqrt",
        "np.log",
        "np.log2",
        "np.log10",
        "np.log1p",
        "np.exp",
        "np.sqrt",
    ),
)
CONTEXT = {"sqrt": np.sqrt}
"""What `FUNCTIONS` has beyond formulaic's own."""

MOST_CHARACTERS, MOST_PRODUCTS, HIGHEST_POWER, MOST_BASIS_FUNCTIONS = 1000, 12, 4, 100
_ARITHMETIC = ast.Add | ast.Sub | ast.Mult | ast.Div | ast.FloorDiv | ast.Mod | ast.Pow
_LOGIC = ast.BitAnd | ast.BitOr


def parse(formula: object) -> SimpleFormula:
    """The terms of a right-hand side. Nothing is evaluated."""
    if not isinstance(formula, str) or not formula.strip():
        raise InputError(f"formula must be text such as 'party + bs(year, df=5)'; got {formula!r}")
    powers = re.findall(r"(?:\*\*|\^)[\s(]*(\d*)", formula)
    if (
        len(formula) > MOST_CHARACTERS
        or formula.count("*") > MOST_PRODUCTS
        or sum(int(power or HIGHEST_POWER) - 1 for power in powers) > 2 * HIGHEST_POWER
    ):
        raise InputError("the formula has too many terms, or too high a power; for a curve, use bs(x, df=5)")
    try:
        terms = Formula(formula)
    except (FormulaicError, SyntaxError, ValueError, RecursionError, IndexError) as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
        raise InputError(
            f"cannot read the formula {formula!r}: {cause}; put a name that has spaces in `backticks`"
        ) from None
    if not isinstance(terms, SimpleFormula):
        raise InputError(
            "the formula takes only the columns, as in 'party + year'; the shares are its left side"
        )
    return terms


class Reader:
    """Checks the factors of a formula, and collects the columns that they name."""

    def __init__(self, terms: SimpleFormula) -> None:
        self.columns: dict[str, None] = {}
        self.in_arithmetic: set[str] = set()
        """Columns that must hold numbers."""
        self.as_categories: set[str] = set()
        """Columns that stand alone in `C()`."""
        self._aliases: dict[str, str] = {}
        for factor in (factor for term in terms for factor in term.factors):
            if factor.eval_method is Factor.EvalMethod.LOOKUP:
                self.columns[factor.expr] = None
            elif factor.eval_method is Factor.EvalMethod.PYTHON:
                self._aliases = {}
                try:
                    code = ast.parse(sanitize_variable_names(factor.expr, {}, self._aliases), mode="eval")
                except SyntaxError:
                    raise InputError(f"cannot read {factor.expr!r} in the formula") from None
                self._check(code.body, numeric=False)

    def _check(self, node: ast.expr, numeric: bool) -> None:
        match node:
            case ast.Name(name):
                self.columns[column := self._aliases.get(name, name)] = None
                if numeric:
                    self.in_arithmetic.add(column)
            case ast.Constant(value) if isinstance(value, int | float) or not numeric:
                pass
            case ast.List(items) | ast.Tuple(items) if not numeric:
                self._check_all(items, numeric=False)
            case ast.UnaryOp(ast.USub() | ast.UAdd() | ast.Invert(), operand):
                self._check(operand, numeric=True)
            case ast.BinOp(_, ast.Pow(), power) if not isinstance(power, ast.Constant):
                raise InputError(f"a power in the formula must be a plain number; got {ast.unparse(node)!r}")
            case ast.BinOp(left, operator, right) if isinstance(operator, _ARITHMETIC | _LOGIC):
                self._check_all([left, right], numeric=True)
            case ast.Compare(left, _, others):
                self._check_all([left, *others], numeric=False)
            case ast.Call(function) if ast.unparse(function) in FUNCTIONS:
                self._check_call(node, ast.unparse(function), numeric)
            case _:
                raise InputError(
                    f"a formula cannot hold {ast.unparse(node)[:60]!r}; it takes columns, arithmetic, "
                    f"comparisons and {', '.join(name for name in FUNCTIONS if '.' not in name)}"
                )

    def _check_all(self, nodes: list[ast.expr], numeric: bool) -> None:
        for node in nodes:
            self._check(node, numeric)

    def _check_call(self, call: ast.Call, name: str, numeric: bool) -> None:
        options = {keyword.arg or "_": keyword.value for keyword in call.keywords}
        # formulaic pastes the text of a stateful call between double quotes, in code that it then runs.
        if any(key.startswith("_") for key in options) or (
            name in _STATEFUL and re.search(r'["\\]', ast.unparse(call))
        ):
            raise InputError(f"a formula cannot hold {ast.unparse(call)[:60]!r}; simplify its arguments")
        if name in SPLINES:
            sizes = [*call.args[1:2], *(options[key] for key in ("df", "degree") if key in options)]
            if call.args[2:] or not all(_is_small_count(size) for size in sizes):
                raise InputError(
                    f"{name}() takes df or degree as a whole number up to {MOST_BASIS_FUNCTIONS}, and its "
                    f"other arguments by name; got {ast.unparse(call)[:60]!r}"
                )
        if name == "C" and call.args and isinstance(first := call.args[0], ast.Name):
            self.as_categories.add(self._aliases.get(first.id, first.id))
        takes_text = name in ("C", "I", "Treatment", "Sum") or name.startswith("contr.")
        self._check_all(call.args[:1], numeric or not takes_text)
        self._check_all([*call.args[1:], *options.values()], numeric)


def _is_small_count(node: ast.expr) -> bool:
    return (
        isinstance(node, ast.Constant) and isinstance(node.value, int) and node.value <= MOST_BASIS_FUNCTIONS
    )

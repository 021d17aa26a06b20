"""The right sides of formulas, through formulaic.

formulaic runs a factor as Python, so each is first checked to use only `TRANSFORMS` and columns.
"""

import ast
import json
import re
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, cast

import numpy as np

from ..kernels import Array
from .tables import Table, decoded

if TYPE_CHECKING:
    from formulaic import ModelMatrix

_MATHS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "minimum", "maximum")
_BASES = ("bs", "cr", "cc", "poly")
_CONTRASTS = ("treatment", "sum", "helmert", "diff", "poly")
TRANSFORMS = {*_MATHS, *_BASES, "C", "I", "center", "scale"}
_ATTRIBUTES = {"np.pi", *(f"np.{n}" for n in _MATHS), *(f"contr.{n}" for n in _CONTRASTS)}
_ARITHMETIC = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.List, ast.Tuple, ast.keyword)
_MOST_COLUMNS = 1000  # of one spline or polynomial


@dataclass(frozen=True)
class Formula:
    """With what it has learnt from the data of a fit, so that new rows are read alike."""

    text: str
    names: tuple[str, ...]  # of its columns, without the intercept
    terms: tuple[str, ...]  # the one that each column belongs to
    intercept: bool
    state: str  # JSON: the "levels" of its factors, and the knots and centres of its "transforms"

    @classmethod
    def learn(cls, text: str, variables: Mapping[str, Table]) -> "Formula":
        spec = _materialize(text, variables, {}).model_spec
        coded = {name: own for name, (_, own) in spec.encoder_state.items() if "categories" in own}
        levels = {name: list(own["categories"]) for name, own in coded.items()}
        state = {"levels": levels, "transforms": spec.transform_state}
        pairs = [(name, str(row.term)) for row in spec.structure for name in row.columns]
        names, terms = (tuple(pair[i] for pair in pairs if pair[1] != "1") for i in (0, 1))
        encoded = json.dumps(state, default=lambda array: array.tolist(), sort_keys=True)
        return cls(text, names, terms, len(names) < len(pairs), encoded)

    @property
    def coded(self) -> list[str]:
        """The variables that it takes for levels."""
        names = variables_of(self.text)
        factors = json.loads(self.state)["levels"]
        return [name for factor in factors for name in variables_of(_as_term(factor, names))]

    def columns(self, variables: Mapping[str, Table]) -> Array:
        """`(n, len(names))`."""
        state = json.loads(self.state, object_hook=_as_it_was)
        variables = {
            name: _as_levels(column) if name in state["levels"] else column
            for name, column in variables.items()
        }
        for factor, known in state["levels"].items():
            own = {name: variables[name] for name in variables_of(_as_term(factor, variables))}
            found = _materialize(_as_term(factor, variables), own, {}).model_spec.encoder_state
            for level in (v for v in found[factor][1]["categories"] if v not in known):
                raise ValueError(f"{factor} has the level {level!r}; the model knows only {known}")
        matrix = _materialize(self.text, variables, state)
        if matrix.model_spec.column_names[self.intercept :] != self.names:
            raise ValueError(f"the covariates no longer give {self.text!r} the terms {self.names}")
        return np.asarray(matrix, float)[:, self.intercept :]


def _as_term(factor: str, variables: Container[str]) -> str:
    return f"`{factor}`" if factor in variables else f"{{{factor}}}"


def _as_levels(column: Table) -> Table:
    return column._replace(levels=column.levels or {0: np.unique(column.values).tolist()})


def _as_it_was(record: dict[str, object]) -> dict[str | int, object]:
    """JSON has neither arrays nor whole numbers for keys."""
    if isinstance(record.get("constraints"), list):
        record["constraints"] = np.array(record["constraints"])
    return {int(key) if key.isdecimal() else key: value for key, value in record.items()}


@cache
def variables_of(text: str) -> tuple[str, ...]:
    """The columns that a formula reads. Raises if it would run anything else."""
    import formulaic

    if re.search(r"(^|[-+*:(])\s*\.\s*($|[-+*:)])", text):
        raise ValueError(f"name each term in place of the dot in {text!r}")
    try:
        parsed = formulaic.Formula(text)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"cannot read the formula {text!r}: {reason}") from None
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise ValueError(f"give only the right side of a formula, with no ~ or |, not {text!r}")
    found: list[str] = []
    for factor in (factor for term in parsed for factor in term.factors):
        if factor.eval_method.value == "python":
            quoted = re.findall("`([^`]*)`", factor.expr)
            code = ast.parse(re.sub("`[^`]*`", "_quoted", factor.expr), mode="eval").body
            found += [*quoted, *(name for name in _names_in(code) if name != "_quoted")]
        elif factor.eval_method.value == "lookup":
            found.append(factor.expr)
    return tuple(dict.fromkeys(found))


def _names_in(node: ast.AST) -> Iterator[str]:
    text, parts = ast.unparse(node), list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, ast.Call) and ast.unparse(node.func) in TRANSFORMS | _ATTRIBUTES:
        sizes = [*node.args[1:], *(k.value for k in node.keywords if k.arg in ("df", "degree"))]
        if ast.unparse(node.func) in _BASES and not all(map(_is_modest, sizes)):
            raise ValueError(f"the sizes in {text} must be plain numbers up to {_MOST_COLUMNS}")
        yield from (name for part in parts[1:] for name in _names_in(part))
    elif isinstance(node, _ARITHMETIC) and not _is_unbounded(node):
        operands = (part for part in parts if isinstance(part, ast.expr))
        yield from (name for part in operands for name in _names_in(part))
    elif not (isinstance(node, ast.Constant) or text in _ATTRIBUTES):
        allowed = ", ".join(sorted(TRANSFORMS))
        hint = f". If it is a column, write `{text}`" * isinstance(node, ast.Attribute)
        raise ValueError(f"a formula may use arithmetic on columns and {allowed}; not {text}{hint}")


def _is_modest(size: ast.AST) -> bool:
    if isinstance(size, ast.Constant):
        return isinstance(size.value, int) and size.value <= _MOST_COLUMNS
    return isinstance(size, ast.List)  # of knots


def _is_unbounded(node: ast.AST) -> bool:
    """As 9**9**9 is, and a list or a text times a number."""
    if not isinstance(node, ast.BinOp):
        return False
    sides = node.left, node.right
    texts = (isinstance(s, ast.Constant) and not isinstance(s.value, int | float) for s in sides)
    constant = not any(isinstance(part, ast.Name) for part in ast.walk(node))
    grows = constant and isinstance(node.op, ast.Pow | ast.LShift)
    return grows or any(texts) or any(isinstance(s, ast.List | ast.Tuple) for s in sides)


def _preset(name: str, **defaults: object) -> object:
    """One of formulaic's transforms, with other defaults."""
    from formulaic import transforms

    own = cast(Callable[..., object], transforms.TRANSFORMS[name])

    def transform(*arguments: Array, _state: object = None, **options: object) -> object:
        return own(*arguments, _state=_state, **defaults | options)

    return transforms.stateful_transform(transform)


def _materialize(
    text: str, variables: Mapping[str, Table], state: Mapping[str, Mapping[str, object]]
) -> "ModelMatrix[Array]":
    import formulaic
    import pandas
    from formulaic.parser.types import Factor
    from formulaic.transforms import C

    def series(name: str, column: Table) -> object:
        if (levels := column.levels.get(0)) is not None:
            return pandas.Categorical(decoded(column.values, levels), list(levels))
        return column.values.astype(float)  # since whole numbers would overflow

    def levels_of(values: Array, *arguments: object, **options: object) -> object:
        """So that a level prints as 2, and not as 2.0."""
        whole = values.dtype == float and not (values % 1).any()
        return C(values.astype(int) if whole else values, *arguments, **options)

    frame = pandas.DataFrame({name: series(name, column) for name, column in variables.items()})
    levels = {
        f: (Factor.Kind.CATEGORICAL, {"categories": own})
        for f, own in state.get("levels", {}).items()
    }
    spec = formulaic.ModelSpec(
        formula=formulaic.Formula(text),
        output="numpy",
        na_action="ignore",
        transform_state=dict(state.get("transforms", {})),
        encoder_state=levels,
    )
    context = {name: getattr(np, name) for name in _MATHS}
    context |= {"C": levels_of, "bs": _preset("bs", extrapolation="extend")}  # as in R
    if "1" in map(str, spec.formula):  # which these splines would otherwise span
        context |= {name: _preset(name, constraints="center") for name in ("cr", "cc")}
    try:
        with np.errstate(all="ignore"):
            return spec.get_model_matrix(frame if variables else frame.reindex([0]), context)
    except formulaic.errors.FormulaicError as error:
        raise ValueError(f"cannot evaluate the formula {text!r}: {error}") from None

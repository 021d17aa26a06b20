"""A parameter that depends on covariates, as users see it."""

import copy
from collections.abc import Iterable
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import as_names
from ..data import as_numbers
from ..data.covariates import Context, Key, examples, keys_in, learnt, name_of
from ..data.formulas import Formula, variables_of
from ..data.schema import Term
from ..kernels import Array
from ..text import show
from .domains import Domain, Real, Simplex

INTERCEPT = "Intercept"


class Linear:
    """A parameter that is a linear function of covariates, on the scale of its domain's link.

    The link is the identity for a real parameter, the log for a positive one, the logit for a
    probability, and the multinomial logit for probabilities that add up to 1.

    Parameters
    ----------
    terms
        The covariates' names or numbers, the right side of a formula, or None for all the columns.
    coef
        The coefficients, with the intercept first. For probabilities that add up to 1 there is a
        row for each, of which the first is 0.
    offset
        A covariate that is added as it is, such as the log of an exposure.
    intercept
        Whether there is one.
    shared
        The terms whose coefficient is the same in all the components.
    """

    terms: str | tuple[Key, ...] | None
    coef: Array | None
    offset: Key | None
    intercept: bool
    shared: tuple[str, ...]
    _formula: Formula | None = None  # once it has seen covariates
    _width: int | None = None  # of the covariates, if it took all their columns
    _typical: float | None = None  # its value at the mean of the covariates of a fit

    def __init__(
        self,
        terms: str | Iterable[Key] | None = None,
        coef: ArrayLike | None = None,
        *,
        offset: Key | None = None,
        intercept: bool = True,
        shared: Iterable[Key] = (),
    ) -> None:
        if isinstance(terms, str):
            variables_of(terms)  # which checks it
        elif terms is not None:
            terms = tuple(map(_as_key, terms))
            if len(set(terms)) < len(terms):
                raise ValueError(f"Linear got the term {max(terms, key=terms.count)!r} twice")
        values = None if coef is None else np.array(as_numbers(coef, "coef"), float, ndmin=1)
        if values is not None and not np.isfinite(values).all():
            raise ValueError(f"Linear's coef must be finite, not {values}")
        names = as_names([shared] if isinstance(shared, str) else map(str, shared))
        offset = None if offset is None else _as_key(offset)
        self._domain: Domain  # of the parameter that it stands for
        self.__setstate__({"terms": terms, "coef": values, "offset": offset, "shared": names})
        self.__setstate__({"intercept": bool(intercept), "_domain": Real()})
        self._validate()

    def __call__(self, covariates: object) -> Array:
        """The parameter's value for each row."""
        own = self._resolved(covariates)
        return own._at(Context(covariates, terms=own._terms_read).matrix(), own._terms_read)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the coefficients."""
        return (*[INTERCEPT] * self.intercept, *map(name_of, self._columns))

    def __repr__(self) -> str:
        terms = list(self.terms) if isinstance(self.terms, tuple) else self.terms
        arguments = [repr(terms)] if terms is not None else []
        arguments += [] if self.coef is None else [f"coef={show(self.coef, digits=8)}"]
        arguments += [] if self.offset is None else [f"offset={self.offset!r}"]
        arguments += [] if self.intercept else ["intercept=False"]
        arguments += [f"shared={list(self.shared)}"] if self.shared else []
        return f"Linear({', '.join(arguments)})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Linear) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Linear is immutable: build a new one to change {name}")

    def __setstate__(self, state: dict[str, object]) -> None:
        for name, value in state.items():
            object.__setattr__(self, name, value)
        if self.coef is not None:
            self.coef.setflags(write=False)

    def _but(self, **changes: object) -> Self:
        (new := copy.copy(self)).__setstate__(changes)
        return new

    @property
    def _kind(self) -> tuple[object, ...]:
        """Equal for those that can be stacked."""
        return self.terms, self._formula, self.offset, self.intercept, self.shared

    @property
    def _identity(self) -> tuple[object, ...]:
        return *self._kind, None if self.coef is None else (self.coef + 0.0).tobytes()

    # Terms

    @property
    def _is_resolved(self) -> bool:
        return self._formula is not None or isinstance(self.terms, tuple)

    @property
    def _columns(self) -> tuple[Term, ...]:
        if self._formula is not None:
            return tuple((self._formula, j) for j in range(len(self._formula.names)))
        if not isinstance(self.terms, tuple):
            raise ValueError(f"the terms of {self} follow from the covariates: fit it first")
        return self.terms

    @property
    def _terms_read(self) -> tuple[Term, ...]:
        return self._columns if self.offset is None else (*self._columns, self.offset)

    @property
    def _is_shared(self) -> list[bool]:
        """For each coefficient. A formula's term stands for all its columns."""
        first = [INTERCEPT] * self.intercept
        terms = (*first, *self._formula.terms) if self._formula else self.names
        each = [{_tight(name), _tight(term)} for name, term in zip(self.names, terms, strict=True)]
        for unknown in (name for name in self.shared if _tight(name) not in set().union(*each)):
            raise ValueError(f"cannot share {unknown!r}: the terms are {[*dict.fromkeys(terms)]}")
        return [not own.isdisjoint(map(_tight, self.shared)) for own in each]

    def _resolved(self, covariates: object) -> Self:
        """With what the covariates say of its terms: their names, levels and knots."""
        by_number = self._width and self.terms and isinstance(self.terms[0], int)
        if by_number and covariates is not None and len(keys_in(covariates)) != self._width:
            raise ValueError(
                f"this model takes {self._width} covariates, not {len(keys_in(covariates))}"
            )
        settled = self._is_resolved and (self.coef is not None or not self.terms)
        if settled or self._formula is not None:
            return self
        if covariates is None:
            raise ValueError(f"{self} needs covariates: pass covariates=")
        terms, formula, width = self.terms, None, self._width
        if terms is None:
            terms = tuple(key for key in keys_in(covariates) if key != self.offset)
            width = len(keys_in(covariates))
        text = terms if isinstance(terms, str) else _formula_for_levels(terms, covariates)
        if text:
            formula = learnt(text if self.intercept else f"{text} - 1", covariates)
        intercept = formula.intercept if formula else self.intercept
        resolved = self._but(terms=terms, intercept=intercept, _formula=formula, _width=width)
        resolved._validate()
        return resolved

    def _for(self, domain: Domain) -> Self:
        """As a parameter of this domain."""
        if not domain.smooth or (domain.ndim and not isinstance(domain, Simplex)):
            raise ValueError("cannot depend on covariates")
        if isinstance(domain, Simplex) and (self.offset is not None or self.shared):
            raise ValueError("is a multinomial logit, which takes no offset and no shared terms")
        if (coef := self.coef) is not None:
            if domain.ndim and (coef.ndim != 2 or coef[0].any()):
                raise ValueError("must have a row of coefficients for each, the first all 0")
            if not domain.ndim and coef.ndim != 1:
                raise ValueError(f"must have one coefficient for each term, not {coef.shape}")
        return self._but(_domain=domain)

    def _validate(self) -> None:
        if not self._is_resolved:
            return
        if not self.names:
            raise ValueError("a Linear needs a term or an intercept")
        if self.coef is not None and self.coef.shape[-1] != len(self.names):
            raise ValueError(
                f"Linear got {self.coef.shape[-1]} coefficients for {list(self.names)}"
            )
        if self._formula is not None or self.coef is not None:
            self._is_shared  # noqa: B018

    def _at(self, matrix: Array, terms: tuple[Term, ...]) -> Array:
        """Its value at each row of a matrix of these terms."""
        if self.coef is None:
            raise ValueError(f"{self} has no coefficients: give them, or use fit(...).model")
        own = matrix[:, [terms.index(term) for term in self._columns]]
        intercept = self.coef.T[0] if self.intercept else 0.0
        predictor = intercept + own @ self.coef.T[self.intercept :]
        offset = 0.0 if self.offset is None else matrix[:, terms.index(self.offset)]
        return self._domain.unlink(predictor + offset)


def _tight(term: str) -> str:
    """Without the spaces, which formulaic puts in as it likes."""
    return term.replace(" ", "")


def _as_key(key: object) -> Key:
    if isinstance(key, bool) or not isinstance(key, str | int | np.integer):
        raise TypeError(f"a covariate goes by its name or its number, not by {show(key)[:40]}")
    return str(key) if isinstance(key, str) else int(key)


def _formula_for_levels(keys: tuple[Key, ...], covariates: object) -> str:
    """A column of text or categories takes a coefficient for each level but the first."""
    if not all(isinstance(key, str) for key in keys):
        return ""
    coded = any(column.levels for column in examples(covariates, keys).values())
    return " + ".join(f"`{key}`" for key in cast(tuple[str, ...], keys)) if coded else ""

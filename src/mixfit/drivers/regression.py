"""Families in which some parameters depend on covariates."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from .. import kernels
from ..data import Block
from ..data.intervals import bounds
from ..kernels import Array
from .coefficients import Coefficients
from .driver import AnyDriver, Traits
from .newton import Ties
from .parameters import Parameters, pool
from .pointwise import Pointwise, RowSlopes
from .scales import Deviations, Scale
from .scoring import Scoring, Slopes
from .step import Batch, Binding, Step

# From a block's values, their intervals if any, and the block, to its rows' log-likelihoods.
RowModel = Callable[[Array, tuple[Array, Array] | None, Block], Pointwise]

_ENTROPY = math.log(math.tau * math.e) / 2  # of a standard normal


class Designs(NamedTuple):
    rows: Pointwise
    designs: tuple[Array, ...]  # (terms, rows) for each parameter that has coefficients
    offsets: tuple[Array, ...]
    block: Block


class Regression(Scoring[Designs]):
    """A constant parameter is one more coordinate, on the scale of its link.

    `plain` fits the family without covariates, which gives a start. The statistics' `sums` are over
    the exact rows: of their weight, their log-density and their values.
    """

    def __init__(
        self, binding: Binding, rows: RowModel, plain: AnyDriver | None, cost: float
    ) -> None:
        super().__init__(binding)
        self._row_model, self._plain = rows, plain
        domains, constraints = binding.domains, binding.constraints
        self.linear = {n: d for n, d in domains.items() if isinstance(d, Coefficients)}
        response = binding.schema.names and binding.schema.names[binding.columns[0]]
        for own in (d.linear for d in self.linear.values()):
            if own._width and response in (own.terms or ()):
                raise ValueError(
                    f"the covariates include the response {response!r}; name the terms"
                )
        smooth = [name for name, domain in domains.items() if domain.smooth]
        moving = [n for n in smooth if not np.all(constraints.fixed.get(n, False))] or smooth
        self._links = {n: self.linear[n].target if n in self.linear else domains[n] for n in moving}
        counts = [np.atleast_1d(domains[name].sharers(constraints)) for name in moving]
        edges = pairwise(accumulate(map(len, counts), initial=0))
        self.parts = {name: slice(*ends) for name, ends in zip(moving, edges, strict=True)}
        self.ties = Ties(np.concatenate(counts).tolist())
        n_slopes = sum(max(d.n_own - 1, 0) for n, d in self.linear.items() if n in moving)
        if binding.dimension:  # any slopes can pass close to a row or two beyond those they need
            self.rows_needed += n_slopes + min(2 * n_slopes, 3)
        evaluations, size = 2 + len(moving) * (len(moving) + 1), len(self.ties.counts)
        self.traits = Traits(
            cost * evaluations + size**2 / 10,
            2e5 + 5e3 * size**2,
            revisits=True,
            accelerates=True,
            n_slopes=n_slopes,
        )

    def features(self, x: Array, block: Block) -> Designs:
        censored = not self.binding.schema.censored.isdisjoint(self.binding.columns)
        ends = bounds(block, self.binding.columns[0]) if censored else None
        values = np.nan_to_num(x[0], nan=self.binding.support.inside)
        designs = tuple(own.design(block) for own in self.linear.values())
        offsets = tuple(own.offset(block) for own in self.linear.values())
        return Designs(self._row_model(values, ends, block), designs, offsets, block)

    def log_density(self, p: Parameters, features: Designs, out: Array) -> Array | None:
        out[:] = features.rows.values(*self._by_row(p, features))
        return None

    def statistics(self, p: Parameters, batch: Batch[Designs]) -> Slopes:
        features, weights, _ = batch
        value, gradients, bends = self._row_slopes(p, batch)
        own = dict(zip(self.linear, features.designs, strict=True))
        designs, parts = [own.get(name) for name in self.parts], list(self.parts.values())
        gradient = np.hstack(
            [_sums(weights * g, z) for g, z in zip(gradients, designs, strict=True)]
        )
        hessian = np.zeros((*gradient.shape, gradient.shape[1]))
        for (j, k), bend in bends.items():
            products = _products(weights * bend, designs[j], designs[k])
            hessian[:, parts[j], parts[k]], hessian[:, parts[k], parts[j]] = products, products.mT
        totals, terms = kernels.row_sums(weights), weights * value
        loglik = kernels.row_sums(terms)
        exact = weights if features.rows.exact is None else weights * features.rows.exact
        sums = [totals, loglik, _sums(exact, features.rows.x[None])]
        if features.rows.exact is not None:
            sums[:2] = kernels.row_sums(exact), kernels.row_sums(np.where(exact > 0, terms, 0.0))
        return Slopes(totals, loglik[:, 0], gradient, hessian, np.hstack(sums))

    def start(self, p: Parameters, batch: Batch[Designs], step: Step[Designs]) -> Parameters:
        """From the family's own start, with no slopes."""
        blank = {name: own.target.placeholder for name, own in self.linear.items()}
        constant = p.but(**{name: np.full((p.n_copies, 1), v) for name, v in blank.items()})
        if self._plain is not None:
            constant = self._plain_start(self._plain, constant, batch, step)
        first, totals = constant.but(), np.maximum(step.totals, 1e-300)
        for (name, own), offset in zip(self.linear.items(), batch.features.offsets, strict=True):
            level = own.target.link(constant[name]) - _sums(batch.weights, offset) / totals
            first[name] = step.settle(name, np.nan_to_num(level) * own.constant)
        return self.update(first, self.statistics(first, batch), replace(step, current=first))

    def possible(self, p: Parameters, features: Designs) -> Array | None:
        rows = features.rows
        inside = self.binding.support.contains(rows.x)
        return inside if rows.exact is None else inside | ~rows.exact

    def centre_and_scale(self, p: Parameters, statistics: Slopes) -> tuple[Array, Scale]:
        """The spread is that of a normal whose rows have the same mean log-density."""
        rows, loglik, values = np.split(statistics.sums, 3, axis=1)
        return values / rows, Deviations(np.exp(-loglik / rows - _ENTROPY))

    def dimension(self, features: Designs) -> int | Array:
        exact, own = features.rows.exact, self.binding.dimension
        return own if exact is None or not own else own * exact[None]

    def residuals(self, p: Parameters, batch: Batch[Designs]) -> tuple[Array, Array]:
        """The first copy's standardised scores in its first linear parameter, and its terms."""
        _, gradients, bends = self._row_slopes(p, batch)
        name = next((name for name in self.parts if name in self.linear), next(iter(self.parts)))
        j, designs = list(self.parts).index(name), batch.features.designs
        bend = np.abs(bends[j, j][0])
        terms = designs[list(self.linear).index(name)][1:] if name in self.linear else np.empty(0)
        return gradients[j][0] / np.sqrt(bend + bend.mean() / 10 + 1e-300), terms

    # Coordinates

    def pack(self, p: Parameters) -> Array:
        own = (p[n] if n in self.linear else link.link(p[n]) for n, link in self._links.items())
        return np.hstack(list(own))

    def unpack(self, point: Array, like: Parameters) -> Parameters:
        own = {name: point[:, part].copy() for name, part in self.parts.items()}
        constants = {n: self._links[n].unlink(own[n]) for n in own if n not in self.linear}
        return like.but(**own | constants)

    def _natural_steps(self, slopes: Slopes) -> Array:
        """Those of a location are in the data's units, so its curvature tells them."""
        steps = np.ones(slopes.gradient.shape)
        bends = np.abs(slopes.hessian.diagonal(axis1=1, axis2=2))
        for name, part in self.parts.items():
            if not self._links[name].is_spread and math.isinf(self._links[name].low):
                bend = pool(bends[:, part].mean(axis=1, keepdims=True), self.ties.group)
                steps[:, part] = np.sqrt(pool(slopes.totals, self.ties.group) / bend)
        return np.where(steps < np.inf, steps, 0.0)

    def _spikes(self, slopes: Slopes, step: Step[Designs]) -> Array:
        if not self.binding.dimension:
            return super()._spikes(slopes, step)
        rows, loglik, _ = slopes.sums.T
        measured = rows > 0.01 * slopes.totals[:, 0]  # unless nearly all are censored
        return np.asarray(measured & (loglik > -rows * np.log(step.floor)))

    def _by_row(self, p: Parameters, features: Designs) -> tuple[Parameters, dict[str, Array]]:
        """Each row's parameters; and the predictors of those that are estimated."""
        own = zip(self.linear, features.designs, features.offsets, strict=True)
        linear = {name: predictor(p[name], design, offset) for name, design, offset in own}
        predictors = {
            n: linear[n] if n in linear else link.link(p[n]) for n, link in self._links.items()
        }
        if features.rows.takes_predictors:
            return p, predictors
        values = {name: self.linear[name].target.unlink(eta) for name, eta in linear.items()}
        return p.but(**values), predictors

    def _row_slopes(self, p: Parameters, batch: Batch[Designs]) -> RowSlopes:
        own, predictors = self._by_row(p, batch.features)
        return batch.features.rows.slopes(own, predictors, self._links, batch.weights)

    def _plain_start(
        self, plain: AnyDriver, p: Parameters, batch: Batch[Designs], step: Step[Designs]
    ) -> Parameters:
        fixed = {n: mask for n, mask in step.constraints.fixed.items() if n not in self.linear}
        binding = plain.binding._replace(constraints=step.constraints._replace(fixed=fixed))
        features = plain.features(batch.features.rows.x[None], batch.features.block)
        own = Batch(features, batch.weights)
        return plain.start(p, own, replace(step.on(own), current=p, binding=binding))


class LeastSquares(Regression):
    """A normal whose mean alone is linear, so one Newton step is exact. Its memo: residuals."""

    def __init__(self, binding: Binding, rows: RowModel, plain: AnyDriver | None) -> None:
        super().__init__(binding, rows, plain, 0.0)
        own = self.linear["mu"]
        self._links, self.parts = {"mu": own.target}, {"mu": slice(own.size)}
        self.ties = Ties(own.sharers(binding.constraints).tolist())
        cost, general = 4.0 + own.size**2 / 10, self.traits
        self.traits = Traits(cost, general.overhead / 2, n_slopes=general.n_slopes)

    def log_density(self, p: Parameters, features: Designs, out: Array) -> Array:
        residuals = self._residuals(p, features)
        np.square(residuals, out=out)
        out *= -0.5 / p.sigma**2
        out -= np.log(p.sigma * math.sqrt(math.tau))
        return residuals

    def statistics(self, p: Parameters, batch: Batch[Designs]) -> Slopes:
        """As if sigma were 1. Its `sums` are of the squared residuals, and of the values."""
        features, weights, residuals = batch
        residuals = self._residuals(p, features) if residuals is None else residuals
        pull, (design,) = weights * residuals, features.designs
        squares = np.einsum("mr,mr->m", pull, residuals)
        totals, _, products = kernels.products(design, weights)
        values = _sums(weights, features.rows.x[None])
        return Slopes(totals, -squares / 2, _sums(pull, design), -products, values)

    def update(self, p: Parameters, statistics: Slopes, step: Step[Designs]) -> Parameters:
        coef = self.ties.averaged(p.mu)
        moved = self.ties.group > 1 and not np.allclose(coef, p.mu, 1e-12, 0)
        for _ in range(3):  # again, if the line moved so far that rounding spoilt the new squares
            if moved:
                statistics = step.revisit(partial(self._afresh, p.but(mu=coef)))
            move = self._solved(p, statistics, step)
            slope = 2 * statistics.gradient + np.einsum("mij,mj->mi", statistics.hessian, move)
            before, coef = -2 * statistics.value, coef + move
            squares = before - np.einsum("mi,mi->m", move, slope)
            if not (moved := bool((squares < 1e-6 * before).any())):
                break
        variance = step.mean("sigma", np.maximum(squares, 0.0)[:, None], statistics.totals)
        return Parameters(mu=step.settle("mu", coef), sigma=step.spread("sigma", np.sqrt(variance)))

    def _afresh(self, p: Parameters, batch: Batch[Designs]) -> Slopes:
        return self.statistics(p, batch._replace(memo=None))

    def centre_and_scale(self, p: Parameters, statistics: Slopes) -> tuple[Array, Scale]:
        return statistics.sums / statistics.totals, Deviations(p.sigma)

    def _solved(self, p: Parameters, slopes: Slopes, step: Step[Designs]) -> Array:
        """Copies that share coefficients count by their present precisions."""
        precision = 1 / p.sigma**2 if self.ties.group > 1 else np.ones(p.sigma.shape)
        total = pool(precision * slopes.totals, self.ties.group) + 1e-300
        factor = self._free(step) * np.sqrt(precision / total)
        hessian = np.nan_to_num(slopes.hessian * factor[:, :, None] * factor[:, None])
        return self.ties.move(np.nan_to_num(slopes.gradient * factor**2), hessian, math.inf)

    def _residuals(self, p: Parameters, features: Designs) -> Array:
        return predictor(-p.mu, features.designs[0], features.rows.x - features.offsets[0])


def predictor(coefficients: Array, design: Array, offset: Array) -> Array:
    out = kernels.empty(len(coefficients), design.shape[1])
    kernels.affine(coefficients, np.zeros(len(out)), design, offset, out)
    return out


def _sums(weights: Array, design: Array | None) -> Array:
    return kernels.row_sums(weights) if design is None else kernels.weighted_sums(weights, design)


def _products(weights: Array, first: Array | None, second: Array | None) -> Array:
    """Each copy's weighted `first @ second.T`, where None is a row of ones."""
    if first is None:
        return _sums(weights, second)[:, None]
    if second is None:
        return _sums(weights, first)[:, :, None]
    if first is second:
        return kernels.products(first, weights)[2]
    both, size = kernels.products(np.concatenate([first, second]), weights)[2], len(first)
    return both[:, :size, size:]

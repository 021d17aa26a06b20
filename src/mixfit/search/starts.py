"""Every start is a partition of the rows, which each family turns into parameters."""

from dataclasses import replace
from functools import partial

import numpy as np

from .. import kernels
from ..data import Block, Columns
from ..data.labels import ruled_out
from ..data.threads import map_and_add
from ..drivers import Batch, Parameters
from ..kernels import Array
from ..model.slot import Slot
from ..model.stack import Stack
from ..model.tree import MixtureNode, Split, Visit
from . import kmeans
from .arena import Arena
from .spaces import VIEWS, Space

KINDS = [kmeans.converged, kmeans.around_seeds] * 2 + [kmeans.converged, kmeans.at_random]
_KMEANS_NANOSECONDS = 0.3  # for each term of each distance
_MOST_TRIES = 8  # of k-means for one start
_WORTH_THREADS = 5000  # distances in a round of k-means
_SOFTENING = 0.05  # of a discrete component's weight, spread over all rows so that no p starts at 0
_SETUP_PASSES, _SETUP_NANOSECONDS = 3, 10  # what a start costs: passes, and for each row's share


def rows_in(arena: Arena) -> Block:
    """Starts are made on rows that are in memory."""
    return arena.data.blocks.whole


def space_of(arena: Arena, node: MixtureNode) -> Space:
    slots = [s for s in arena.layout.slots if s.is_conditional and {*s.columns} & {*node.columns}]
    key = "space", node.columns, *(slot.family._kind for slot in slots)
    return arena.data.derived(key, lambda: _space(arena, node.columns, slots))


def _space(arena: Arena, columns: Columns, regressions: list[Slot]) -> Space:
    """A regression's rows are compared by their residuals from one fit to them all.

    Lines that cross differ in the residuals times the terms, and lines that each cover a stretch
    in the terms and the values themselves. A group's rows all lie at its mean.
    """
    block = rows_in(arena)
    x = block.columns(columns)
    residuals, products, terms = x.copy(), [], []
    for slot in {slot.columns[0]: slot for slot in reversed(regressions)}.values():
        batch = Batch(slot.features(block), block.weights.repeat(len(slot.members), axis=0))
        if found := slot.driver.residuals(_estimate(arena, slot, slot.given, batch), batch):
            residuals[columns.index(slot.columns[0])] = found[0]
            products += [found[0] * term for term in found[1]]
            terms += list(found[1])
    subsets = [slice(None)]
    if regressions:
        start, end = len(products), len(products) + len(x)
        x = np.array([*products, *residuals, *terms, *x])
        subsets = [slice(start, end), slice(end), slice(end, None)]
    if block.groups:
        x = block.groups.sums(np.nan_to_num(x)) / block.groups.sums(1.0 * ~np.isnan(x))
    return Space(x, block.weights[0], subsets)


def fresh(arena: Arena, count: int) -> Stack:
    """Independent starts."""
    return from_partition(arena, count, partial(clustered, arena))


def clustered(arena: Arena, node: MixtureNode, _: Visit, weights: Array) -> Array:
    """Shares by k-means. A component that has a centre or labelled rows is seeded there."""
    space, n_starts = space_of(arena, node), len(weights) // len(node.members)
    components = [member._children for member in node.members]
    seeded = [k for k, component in enumerate(components[0]) if component._movable] or [0]
    known = np.full((len(seeded), len(node.members)), -1)
    for i, like in enumerate(components if arena.keep_given else ()):
        known[:, i] = [space.nearest_row(like[k]._centre(len(node.columns))) for k in seeded]
    if (labelled := _labelled(arena, node)) is not None:
        for i, rows in enumerate(labelled[seeded, 0]):
            known[i] = space.central_row(rows) if rows.any() else known[i]
    labels = _groups(arena, space, weights, known.T.repeat(n_starts, axis=0))
    sizes_known = node.slot.constraints.fixed and not node.slot.is_conditional
    if sizes_known and len(node.members) == 1 and known.max() < 0:
        labels = _matched_in_size(labels, weights, node.slot.given.weights[0, seeded])
    shares = np.empty((node.n_components, *weights.shape))
    for k in range(node.n_components):
        share = labels == seeded.index(k) if k in seeded else 0.5 / node.n_components
        np.multiply(weights, share, out=shares[k])
    return shares


def _labelled(arena: Arena, node: MixtureNode) -> Array | None:
    """`(K, 1, rows)`: the rows that are known to be each component's."""
    barred = ruled_out(rows_in(arena), np.arange(node.n_components))
    return None if barred is None or node is not arena.layout.root else ~barred & barred.any(axis=0)


def _matched_in_size(labels: Array, weights: Array, fixed: Array) -> Array:
    """With every other copy's groups renamed, so that larger ones get the larger fixed weights."""
    for own, weight in zip(labels[::2], weights[::2], strict=True):
        places = np.bincount(own, weight, len(fixed)).argsort().argsort()
        own[:] = fixed.argsort()[places][own]
    return labels


def _groups(arena: Arena, space: Space, weights: Array, known: Array) -> Array:
    """`(M, rows)`. The copies take turns in the views, and then in the kinds of partition."""
    (n_copies, k), (d, n) = known.shape, space.view(0).shape
    views, seed = [space.view(copy) for copy in range(n_copies)], int(arena.rng.integers(2**63))
    # Where EM costs far more than k-means, a better partition is well worth its price.
    one_try = _KMEANS_NANOSECONDS * n * k * (d + 10)
    tries = int(np.clip(_SETUP_PASSES * arena.nanoseconds / one_try, 1, _MOST_TRIES))
    arena.meter.spend(n_copies * tries * one_try)

    def partition(copy: int) -> list[Array]:
        kind, rng = KINDS[copy // len(VIEWS) % len(KINDS)], np.random.default_rng([seed, copy])
        fewest = 2 * arena.layout.rows_needed
        return [kind(kmeans.Task(views[copy], weights[[copy]], known[copy], fewest, tries, rng))]

    threads = arena.threads if n * k > _WORTH_THREADS else 1
    return np.array(map_and_add(partition, range(n_copies), threads))


def from_partition(arena: Arena, count: int, split: Split) -> Stack:
    layout, block = arena.layout, rows_in(arena)
    blank = Stack.given(layout).take(np.zeros(count, int))

    def with_labels(node: MixtureNode, visit: Visit, weights: Array) -> Array:
        shares, own = split(node, visit, weights), _labelled(arena, node)
        return shares if own is None else np.where(own.any(axis=0), weights * own, shares)

    visit = Visit(blank.parameters, block, layout.root)
    batches = blank.distribute(visit, block.weights, with_labels)
    each = _SETUP_PASSES * arena.nanoseconds + _SETUP_NANOSECONDS * block.n * layout.n_members
    arena.meter.spend(count * each)
    slots = zip(layout.slots, blank.parameters, strict=True)
    return Stack(
        layout, [_estimate(arena, slot, p, batches[slot.index]) for slot, p in slots], count
    )


def _estimate(arena: Arena, slot: Slot, blank: Parameters, batch: Batch[object]) -> Parameters:
    p = Parameters({name: domain.fill(blank[name]) for name, domain in slot.domains.items()})
    block, weights = rows_in(arena), batch.weights
    bounded = any(domain.bounds_support for domain in slot.domains.values())
    if slot.columns and not (slot.dimension or bounded):
        even = block.weights / arena.data.total
        weights = (1 - _SOFTENING) * weights + _SOFTENING * kernels.row_sums(weights) * even
    if slot.columns and (empty := kernels.row_sums(weights) == 0).any():
        weights = np.where(empty, block.weights, weights)
    batch = slot.possible(p, Batch(slot.features(block), weights, batch.memo))
    # No weight starts at 0, where a mass would leave its rows to a density.
    rules = arena.rules._replace(accelerated=True, least_rows=0.5)
    step = slot.step(p, kernels.row_sums(batch.weights), arena.data, rules, lambda f: f(batch))
    if arena.keep_given:
        held = slot.constraints._replace(fixed=slot.given_masks)
        step = replace(step, binding=step.binding._replace(constraints=held))
    return slot.driver.start(p, batch, step)

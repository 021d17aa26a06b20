"""Changes to a fit that EM cannot make by itself. Each gives a mixture new responsibilities."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from ..kernels import Array
from ..model.stack import Stack
from ..model.tree import MixtureNode, Visit
from .arena import Arena
from .site import Site, responsibilities
from .starts import clustered, from_partition

_ONE_IN = 16  # components of a large mixture is moved at a time
_SITE_NANOSECONDS = 30  # for each row and component
_MELTING = (0.03, 0.3)  # the range of powers to which responsibilities are raised
_UNLIKELY = 50  # rows, among which a seed is picked

# Where a component may go. Each gives every row's share in it, given the others' shares `tau`.

Clearing = Callable[[Site, Array], Array]


def _half(site: Site, tau: Array) -> Array:
    """Half of a component that looks like two."""
    k = site.pick(site.cuts.order)
    return np.asarray(tau[k] * site.space.beyond(site.cuts, k))


def _anywhere(site: Site, tau: Array) -> Array:
    """A neighbourhood."""
    return site.nearest(site.any_row(), site.any_view(), site.any_size())


def _unexplained(site: Site, tau: Array) -> Array:
    """The neighbourhood of a row that is unlikely."""
    seed = site.pick(site.unlikely[:_UNLIKELY])
    return site.nearest(seed, site.any_view(), site.any_size())


def _crowd(site: Site, tau: Array) -> Array:
    """Rows that lie closer together than the fit expects."""
    seed, size = site.next_crowd()
    return site.nearest(seed, 0, max(size, site.rows_needed + 1))


CLEARINGS: list[Clearing] = [_half, _crowd, _anywhere, _unexplained]

# The moves


def _relocate(clearing: Clearing, site: Site) -> Array:
    """Put dispensable components somewhere else."""
    count = 1 + site.rng.integers(len(site.tau) // _ONE_IN + 1)
    gone = frozenset(site.pick(site.dispensable) for _ in range(count))
    if len(site.scant) < len(site.tau) / 2:
        gone |= site.scant
    tau = site.without(gone).copy()
    for k in sorted(gone):
        taken = clearing(site, tau)
        rows = np.flatnonzero(taken > 1e-6)
        tau[:, rows] *= 1 - taken[rows]
        tau[k] = taken
    return tau


def _likeliest_move(site: Site) -> Array:
    """The most dispensable component takes half of the one that looks most like two."""
    gone = int(site.dispensable[0])
    k = next(k for k in site.cuts.order if k != gone)
    tau = site.without(frozenset({gone})).copy()
    tau[gone] = tau[k] * site.space.beyond(site.cuts, k)
    tau[k] -= tau[gone]
    return tau


def _graft(site: Site) -> Array:
    """Take from another maximum a group of components that overlap, where it differs the most."""
    if (theirs := site.any_donor()) is None:
        return _relocate(_half, site)
    overlap = site.overlap(theirs)
    group, links = [site.pick(np.argsort(overlap.diagonal()))], overlap + overlap.T
    for _ in range(site.rng.integers(max(len(theirs) // 2, 1))):
        pull = links[group].sum(axis=0) * site.rng.random(len(theirs))
        pull[group] = -1.0
        group.append(int(pull.argmax()))
    tau: Array = site.tau * np.maximum(1 - theirs[group].sum(axis=0), 0.0)
    tau[group] = theirs[group]
    return tau


def _melt(site: Site) -> Array:
    """Soften the responsibilities, to free rows that a component holds by overfitting them."""
    tau: Array = (site.tau + 1e-200) ** np.exp(site.rng.uniform(*np.log(_MELTING)))
    return np.asarray(tau / tau.sum(axis=0))


def _swap(site: Site) -> Array:
    """Let two components exchange their rows."""
    tau, pair = site.tau.copy(), site.rng.choice(len(site.tau), 2, replace=False)
    tau[pair] = tau[pair[::-1]]
    return tau


Move = Callable[[Site], Array]
MOVES: list[Move] = [*(partial(_relocate, c) for c in CLEARINGS), _graft, _melt, _graft]
SWAPS: list[Move] = [_swap] * 3  # where components differ in family or constraints


def moved(arena: Arena, fit: Stack, donors: Sequence[Stack], turns: range) -> Stack:
    """Starts that are each one move away from a fit. The kinds of move take turns."""
    layout = arena.layout
    places = [(n, m) for n in layout.mixtures if n.n_components > 1 for m in range(len(n.members))]
    moves = MOVES if layout.interchangeable else SWAPS + MOVES
    site_at = cache(partial(Site, arena, fit, donors))
    taus = {
        node: tau[:, :, None].repeat(len(turns), axis=2)
        for node, tau in site_at(*places[0]).taus.items()
    }
    for start, turn in enumerate(turns):
        node, member = places[arena.rng.integers(len(places))]
        site = site_at(node, member)
        move = moves[turn % len(moves)] if turn else _likeliest_move
        taus[node][:, member, start] = move(site)

    arena.meter.spend(_SITE_NANOSECONDS * arena.data.n * layout.n_members)

    def split(node: MixtureNode, _: Visit, weights: Array) -> Array:
        shares = taus[node].reshape(node.n_components, *weights.shape)
        return np.multiply(shares, weights, out=shares)

    return from_partition(arena, len(turns), split)


def borrowed(arena: Arena, fits: Sequence[Stack], n_fresh: int) -> Stack:
    """Starts from other models' fits, which may have a component less; then fresh ones."""
    root, taus = arena.layout.mixtures[-1], []
    for fit in fits:
        if (node := fit.layout.mixtures[-1]).n_components == root.n_components:
            taus.append(responsibilities(arena, fit)[node][:, 0])
            continue
        site = Site(arena, fit, (), node, 0)
        for clearing in CLEARINGS[:n_fresh]:
            taken = clearing(site, site.tau)
            taus.append(np.vstack([site.tau * (1 - taken), taken]))

    def split(node: MixtureNode, visit: Visit, weights: Array) -> Array:
        if node is not root:
            return clustered(arena, node, visit, weights)
        known = np.stack(taus, axis=1) * weights[: len(taus)]
        return np.concatenate([known, clustered(arena, node, visit, weights[len(taus) :])], axis=1)

    return from_partition(arena, len(taus) + n_fresh, split)

"""Why a start's likelihood is not finite, in words that name the row and the way out."""

import numpy as np

from ..data import Block
from ..errors import FitError
from ..stacks.stack import Stack
from .engine import Engine


def explain_failure(engine: Engine, stack: Stack) -> FitError:
    def find(block: Block) -> tuple[list[int], int]:
        places = np.flatnonzero(~np.isfinite(stack.evaluate(block)[0][0, : block.n]))
        huge = (np.abs(block.columns(range(block.d))) > 1e150).any()
        return list(block.start + places[:1]), int(huge)

    impossible, huge = engine.map(find, stack)
    if huge or not impossible:
        return FitError("the log-likelihood overflows; rescale the data or the weights")
    culprit = engine.data.take(np.array(impossible[:1]))
    form, index = culprit.form, culprit.indices(0)
    value = np.array2string(culprit.x[index].squeeze(), threshold=12, separator=", ")
    problem = f"row {form.number(index)} (x = {value}) is impossible under every component"
    if form.labels is not None and (label := form.labels[index]) >= 0:
        problem = problem.replace("every component", f"its label's component, {label}")
    for slot in stack.layout.slots:
        cells = culprit.x[index, list(slot.columns)].tolist()
        for edge in set(slot.family._edges).intersection(cells):
            return FitError(
                f"{problem}: {edge:g} is on the edge of the {slot.family._name}'s support, "
                f"just outside it. Add a Dirac({edge:g}) component for such values, move "
                "them inside, or drop them"
            )
    needs = {
        f"A {s.family._name} takes {s.family._takes}. "
        for s in stack.layout.slots
        if s.family._takes
    }
    problem = f"{problem}. {''.join(sorted(needs))}".removesuffix(". ")
    return FitError(f"{problem}. Drop or correct it, or add a component that can produce it")

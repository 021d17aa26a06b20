"""Why a start's likelihood is not finite, in words that name the row and the way out."""

import numpy as np

from ..data import Block
from ..data.intervals import describe
from ..data.labels import LABEL
from ..errors import FitError
from ..model.stack import Stack
from .engine import Engine


def explain_failure(engine: Engine, stack: Stack) -> FitError:
    def find(block: Block) -> tuple[list[int], int]:
        places = np.flatnonzero(~np.isfinite(stack.evaluate(block)[0][0, : block.n]))
        huge = (np.abs(block.columns(range(block.d))) > 1e150).any()
        return list(block.start + places[:1]), int(huge)

    impossible, huge = engine.map(find, stack)
    if huge or not impossible:
        return FitError("the log-likelihood overflows; rescale the data or the weights")
    row = engine.data.take(np.array(impossible[:1])).copy(np.zeros(1, int))
    problem = f"row {row.number(np.zeros(1, int))[0]} (x = {describe(row)}) is impossible under "
    if (label := row.extras.get(LABEL, [-1])[0]) >= 0:
        problem += f"its label's component, {label:.0f}"
    else:
        problem += "every component"
    for slot in stack.layout.slots:
        for edge in set(slot.support.open_ends).intersection(row.x[0, list(slot.columns)].tolist()):
            return FitError(
                f"{problem}: {edge:g} is on the edge of the {slot.name}'s support, just outside "
                f"it. Add a Dirac({edge:g}) component for such values, move them inside, or "
                "drop them"
            )
    needs = {
        f"A {s.name} takes {own}" for s in stack.layout.slots if (own := s.support.description)
    }
    advice = "Drop or correct it, or add a component that can produce it"
    return FitError(". ".join([problem, *sorted(needs), advice]))

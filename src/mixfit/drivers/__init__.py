"""How families are fitted. A driver works on the parameters of many copies of one at once."""

from .driver import AnyDriver, Driver, Traits
from .parameters import Parameters
from .step import AnyStep, Batch, Binding, Step

__all__ = ["AnyDriver", "AnyStep", "Batch", "Binding", "Driver", "Parameters", "Step", "Traits"]

"""CuPy's rules for several GPUs, over NumPy.

Work is done, and arrays are made, on the current GPU, and an operand on another is an error.
As in array-api-compat's namespace for CuPy, only `asarray` heeds `device=`.
"""

import sys
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import array_api_compat
import numpy as np


@dataclass(frozen=True)
class Device:
    id: int

    def __enter__(self):
        entered.append(self)

    def __exit__(self, *error):
        entered.pop()


entered = [Device(0)]


class Array:
    def __init__(self, values, device):
        self.values, self.device = np.asarray(values), device
        self.shape, self.dtype = self.values.shape, self.values.dtype

    def get(self):
        return self.values.copy()

    def __getitem__(self, key):
        return Array(self.values[key], self.device)  # a view, which takes no work

    def __setitem__(self, key, values):
        operand(self)[operand(key)] = operand(values)

    def __iadd__(self, other):
        return run(np.add, self, other, self)

    def __isub__(self, other):
        return run(np.subtract, self, other, self)

    def __imul__(self, other):
        return run(np.multiply, self, other, self)


def operand(value):
    if isinstance(value, list):
        return list(map(operand, value))
    if isinstance(value, Array) and value.device != entered[-1]:
        raise ValueError("The device where the array resides is different from the current device")
    return value.values if isinstance(value, Array) else value


def run(function, *arguments, device=None, **options):
    result = function(*map(operand, arguments), **options)
    if isinstance(result, tuple):
        return tuple(Array(each, entered[-1]) for each in result)
    return Array(result, entered[-1])


class Namespace:
    def asarray(self, values, dtype=None, device=None):
        return Array(np.array(values, dtype), device or entered[-1])

    def __getattr__(self, name):
        own = getattr(np, name)
        return own if isinstance(own, type) else partial(run, own)


def install(monkeypatch):
    """A function that puts an array on the GPU that is not the current one."""
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(ndarray=Array))
    monkeypatch.setattr(array_api_compat, "array_namespace", lambda x: Namespace())
    return partial(Namespace().asarray, device=Device(1))

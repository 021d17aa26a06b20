"""Rows are read block by block, where they lie."""

import numpy as np
import pytest
from helpers import assert_same_fit, iterate
from models import elliptical
from numpy.testing import assert_array_equal

from mixfit.data import data_to_fit


@pytest.mark.parametrize("dtype", ["float32", "float16", ">f8"])
def test_a_memory_map_is_read_where_it_lies(dtype, tmp_path, rng):
    x = (model := elliptical()).sample(200_000, rng).astype(dtype)
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert np.shares_memory(data_to_fit(mapped, None, None, None, None).rows.x, mapped)
    assert_same_fit(iterate(model, mapped, 2), iterate(model, x.astype(float), 2))
    assert_array_equal(model.predict(mapped), model.predict(x.astype(float)))

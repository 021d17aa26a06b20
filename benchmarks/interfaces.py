"""A large default fit through each interface, beside the plain call."""

import pandas as pd
import polars as pl
import pyarrow as pa
from timing import duration, header, in_turns, row
from workloads import elliptical

import mixfit as mf
from mixfit.sklearn import GaussianMixture, MixtureEstimator

if __name__ == "__main__":
    x = elliptical(1_000_000, 10, 8, 0, separation=4.0).x
    model = mf.Mixture([mf.MultivariateNormal()] * 8)
    columns = {f"x{j}": column.copy() for j, column in enumerate(x.T)}
    frames = {
        "pandas": pd.DataFrame(columns),
        "polars": pl.DataFrame(columns),
        "Arrow": pa.table(columns),
    }
    calls = {
        "`fit` on an array": lambda: mf.fit(model, x),
        "`GaussianMixture`": lambda: GaussianMixture(8).fit(x),
        "`MixtureEstimator`": lambda: MixtureEstimator(model).fit(x),
        **{name: lambda frame=frame: mf.fit(model, frame) for name, frame in frames.items()},
    }
    times = in_turns(*calls.values(), rounds=4)
    header("n=1,000,000, d=10, K=8", "Time", "Over the plain call")
    for name, seconds in zip(calls, times, strict=True):
        row(name, duration(seconds), f"{seconds / times[0]:.2f}")

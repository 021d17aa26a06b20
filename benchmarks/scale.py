"""Past memory and past one process: a memory map, and a Dask cluster. Needs Linux and 4 GB."""

import multiprocessing
import re
import tempfile
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, wait
from timing import duration, header, row
from workloads import elliptical

import mixfit as mf
from mixfit.data import partitions

MILLION = 1_000_000
START = elliptical(MILLION, 10, 8, 0, separation=3.0).start


def million_rows(seed):
    return START.sample(MILLION, seed)


def iteration_time(x):
    """The least time between iterations, but for the last, which takes no statistics."""
    times = []
    with warnings.catch_warnings(action="ignore"):
        mf.fit(
            START,
            x,
            method=mf.ClassicEM(),
            maxiter=8,
            atol=0,
            callback=lambda *_: times.append(time.perf_counter()),
        )
    return np.diff(times)[:-1].min()


def own_memory():
    return int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def default_fit(path):
    """In a new process: the time, and the peak of all its anonymous memory."""
    model, peak = mf.Mixture([mf.MultivariateNormal()] * 8), 0
    fit = threading.Thread(target=mf.fit, args=(model, np.load(path, mmap_mode="r")))
    began = time.perf_counter()
    fit.start()
    while fit.is_alive():
        peak = max(peak, own_memory())
        time.sleep(0.005)
    return time.perf_counter() - began, peak


def memory_map(path):
    x = np.lib.format.open_memmap(path, "w+", np.float32, (50 * MILLION, 10))
    for seed in range(50):
        x[seed * MILLION :][:MILLION] = million_rows(seed)
    x.flush()
    mapped, in_memory = iteration_time(np.load(path, mmap_mode="r")), iteration_time(np.array(x))
    row("50,000,000 x 10 float32: an iteration in memory", duration(in_memory))
    row("From a memory map", f"{duration(mapped)}, {in_memory / mapped:.0%} of the speed")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, peak = pool.submit(default_fit, path).result()
    row("The default fit from the map", f"{duration(seconds)}, {peak / 1e6:.0f} MB at its peak")


def cluster():
    x = da.arange(20, chunks=1).map_blocks(
        lambda seed: million_rows(seed[0]), chunks=(MILLION, 10), new_axis=1, meta=np.empty((0, 0))
    )
    in_memory = iteration_time(x.compute())
    row("20,000,000 x 10: an iteration in memory", duration(in_memory))
    row("On Dask's local scheduler", duration(iteration_time(x.persist())))
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ):
        wait(held := x.persist())
        seconds = iteration_time(held)
        row("On 2 worker processes", f"{duration(seconds)}, {seconds / in_memory:.2f} times")
        began = time.perf_counter()
        mf.fit(mf.Mixture([mf.MultivariateNormal()] * 8), held)
        row("The default fit there", duration(time.perf_counter() - began))


def traffic():
    """What a pass sends to each worker, and what each of its tasks returns."""
    sizes, run = [], partitions._map_partition

    def measured(work, *rest):
        sizes.append((len(work), len(partitions.cloudpickle.dumps(result := run(work, *rest)))))
        return result

    partitions._map_partition = measured
    iteration_time(da.from_array(million_rows(0)))
    row("A pass: bytes to each worker, and from each task", "{:,} and {:,}".format(*sizes[-2]))


if __name__ == "__main__":
    header("K=8, full covariances", "Result")
    with tempfile.TemporaryDirectory() as folder:
        memory_map(Path(folder) / "x.npy")
    cluster()
    traffic()

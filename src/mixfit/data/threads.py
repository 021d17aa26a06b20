"""Map over blocks on several threads, and add the results in a fixed order."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock, RLock
from typing import TypeVar, cast

import joblib
import numpy as np
from threadpoolctl import LibController, ThreadpoolController

from ..arguments import as_count
from .summaries import Sum, add

Item = TypeVar("Item")

_SHORT = 3e-3  # seconds
_USERS_TURN, _IN_USERS_CODE = RLock(), ContextVar("in users' code", default=False)


def all_threads() -> int:
    """As many as the machine, the environment and threadpoolctl's limits of the moment allow."""
    limits = [_cores(os.getpid()), *(library.num_threads for library in _blas_libraries())]
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):  # which joblib sets for its workers
        outermost = os.environ.get(name, "").partition(",")[0].strip()
        if outermost.isdecimal():
            limits.append(int(outermost))
    return min(filter(None, limits))


@cache
def _cores(process: int) -> int:
    """Within the process' affinity and its container's quota, which are slow to read."""
    return int(joblib.cpu_count())


@cache
def _blas_libraries() -> list[LibController]:
    """threadpoolctl limits only the libraries that it knows, so we follow those."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def as_threads(threads: int | None) -> int:
    return all_threads() if threads is None else as_count(threads, "threads", 1)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: the threads of an inherited one do not survive a fork."""
    return ThreadPoolExecutor(max(_cores(process), 8), thread_name_prefix="mixfit")


def _start_helpers(work: Callable[[], None], count: int) -> list[Future[None]]:
    """Fewer, once the main thread has ended: Python then shuts every pool."""
    helpers = []
    try:
        for _ in range(count):
            helpers.append(_pool(os.getpid()).submit(work))
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
    return helpers


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """For users' code, which need not be thread-safe. If it calls us back, we use no helper,
    which would wait for this very lock."""
    with _USERS_TURN:
        token = _IN_USERS_CODE.set(True)
        try:
            yield
        finally:
            _IN_USERS_CODE.reset(token)


class Crew:
    """The threads for a series of like passes.

    Handing over the GIL can cost a short pass more than it gains, so then one thread gets a trial.
    """

    def __init__(self, threads: int) -> None:
        self._threads, self._seconds = threads, list[float]()

    def run(self, work: Callable[[int], Sum]) -> Sum:
        if len(seconds := self._seconds) == 3:
            return work(self._threads)
        together = min(seconds, default=math.inf)
        alone = len(seconds) == 2 and together < _SHORT
        began, result = time.perf_counter(), work(1 if alone else self._threads)
        seconds.append(took := time.perf_counter() - began)
        if alone and took < together:
            self._threads = 1
        return result


def map_and_add(function: Callable[[Item], Sum], items: Sequence[Item], threads: int) -> Sum:
    """The sum of `function(item)` in the order of `items`, whichever thread finishes first."""
    if len(items) == 1:
        return function(items[0])
    waiting = list(enumerate(items))[::-1]
    finished: dict[int, Sum] = {}
    lock, total, n_added = Lock(), cast(Sum, None), 0

    @np.errstate(all="ignore")
    def work() -> None:
        nonlocal total, n_added
        try:
            while True:
                with lock:
                    while n_added in finished:
                        result = finished.pop(n_added)
                        total, n_added = add(total, result) if n_added else result, n_added + 1
                    if not waiting:
                        return
                    position, item = waiting.pop()
                finished[position] = function(item)
        finally:
            with lock:
                waiting.clear()  # after an error or Ctrl-C, the others stop too

    threads = 1 if _IN_USERS_CODE.get() else threads
    helpers = _start_helpers(work, min(threads, len(items)) - 1)
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return total

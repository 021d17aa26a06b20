"""Map over blocks on several threads, and add the results in a fixed order."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")


def all_threads() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: the threads of an inherited one do not survive a fork."""
    return ThreadPoolExecutor(max(all_threads(), 8), thread_name_prefix="mixfit")


def add(left: Any, right: Any) -> Any:
    """Statistics add: arrays by value, lists by joining, tuples entry by entry."""
    if type(left) is tuple:
        return tuple(map(add, left, right))
    if isinstance(left, list):
        left.extend(right)
        return left
    return None if left is None else left + right


def map_and_add(function: Callable[[Item], Any], items: Sequence[Item], threads: int) -> Any:
    """The sum of `function(item)` in the order of `items`, whichever thread finishes first."""
    if len(items) == 1:
        return function(items[0])
    waiting = list(enumerate(items))[::-1]
    finished: dict[int, Any] = {}
    lock, total, n_added = Lock(), None, 0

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

    helpers = [_pool(os.getpid()).submit(work) for _ in range(min(threads, len(items)) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return total

"""Hot loops: compiled once by numba, and spread over the cores by plain threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def cores() -> int:
    """The cores that this process may use: OMP_NUM_THREADS if set, as cluster schedulers and worker pools do."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """`function` of each item, in order. It gains from `njit(nogil=True)` kernels, numpy and scipy.ndimage."""
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(function, items))

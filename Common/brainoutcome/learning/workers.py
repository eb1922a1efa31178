"""Independent jobs spread over the cores, with progress."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from brainoutcome import progress
from brainoutcome.compiled import cores

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def each(function: Callable[[Item], Answer], items: Sequence[Item], noun: str, jobs: int | None) -> list[Answer]:
    """`function` of each item, in order. A `joblib.parallel_config` around the call chooses another backend."""
    from joblib import Parallel, delayed
    from threadpoolctl import threadpool_limits

    answers: list[Answer] = []
    progress.report(0, f"{noun} 1 of {len(items)}")
    # Threaded BLAS adds in an order that depends on the number of threads, and so would the results.
    with threadpool_limits(1), Parallel(jobs or min(cores(), 8), prefer="threads", return_as="generator") as pool:
        for answer in pool(map(delayed(function), items)):
            answers.append(answer)
            progress.report(len(answers) / len(items), f"{noun} {min(len(answers) + 1, len(items))} of {len(items)}")
    return answers

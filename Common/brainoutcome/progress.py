"""Progress of a long job, told to whoever listens: a terminal, Slicer's bar, or a user's function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[float, str], None]

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda fraction, step: None)


def report(fraction: float, step: str) -> None:
    """Say that `fraction` (0 to 1) of the job is done, and what comes next."""
    _listener.get()(fraction, step)


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Call `listener(fraction, step)` as the enclosed job advances. An exception from it cancels the job."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def part(start: float, end: float) -> Iterator[None]:
    """Map the enclosed job's 0 to 1 onto `start` to `end` of the job around it."""
    outer = _listener.get()
    with listen(lambda fraction, step: outer(start + fraction * (end - start), step)):
        yield

"""Child processes of Slicer's own Python, and the jobs that wait on them."""

import contextlib
import logging
import os
import shutil
import signal
import sys
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import qt

from BrainOutcomeLib.errors import Cancelled

# PythonSlicer is a launcher. Killing it would leave the interpreter running, so the interpreter says who it is.
_PREAMBLE = "import os, sys; print(os.getpid(), flush=True); "


class Child:
    """Runs `code`. `onLine` gets each line that it prints, and `onExit` its status unless it was killed."""

    def __init__(
        self, code: str, arguments: Sequence[str], onLine: Callable[[str], None], onExit: Callable[[int], None]
    ) -> None:
        self.errors: deque[str] = deque(maxlen=40)
        self.pid: int | None = None
        self._onLine, self._onExit = onLine, onExit
        self._unread, self._ended = b"", False
        self._process = qt.QProcess()
        self._process.connect("readyReadStandardOutput()", self._read)
        self._process.connect("readyReadStandardError()", self._read)
        self._process.connect("stateChanged(QProcess::ProcessState)", lambda _: qt.QTimer.singleShot(0, self.poll))
        python = shutil.which("PythonSlicer") or sys.executable
        # -P keeps the working directory, which may hold anything, off the path.
        self._process.start(python, ["-P", "-u", "-X", "utf8", "-c", _PREAMBLE + code, *arguments])

    def send(self, line: str) -> None:
        self._process.write(qt.QByteArray(line.encode() + b"\n"))

    def poll(self, milliseconds: int = 0) -> None:
        """Handle what the child has said, waiting a little for it. This needs no event loop."""
        if milliseconds:
            self._process.waitForReadyRead(milliseconds)
        self._read()
        if not self._ended and self._process.state() == qt.QProcess.NotRunning:
            self._ended = True
            crashed = self._process.error() in (qt.QProcess.FailedToStart, qt.QProcess.Crashed)
            self._onExit(-1 if crashed else self._process.exitCode())

    def kill(self) -> None:
        self._ended = True
        if self.pid is None:
            self._process.waitForReadyRead(5000)
            self._read()
        if self._process.state() != qt.QProcess.NotRunning:
            if self.pid is not None:
                with contextlib.suppress(OSError):
                    os.kill(self.pid, signal.SIGTERM)
            if not self._process.waitForFinished(2000):
                self._process.kill()
                self._process.waitForFinished(2000)

    def _read(self) -> None:
        self.errors.extend(self._process.readAllStandardError().data().decode(errors="replace").splitlines())
        self._unread += self._process.readAllStandardOutput().data()
        while b"\n" in self._unread:
            line, _, self._unread = self._unread.partition(b"\n")
            if self.pid is None:
                self.pid = int(line) if line.strip().isdigit() else None
            elif not self._ended:
                self._onLine(line.decode(errors="replace").strip())


class Job:
    """Work under way. `wait()` blocks for its value; `onProgress`, `then` and `cancel` serve a panel."""

    def __init__(self, poll: Callable[[], None], abort: Callable[["Job"], None]) -> None:
        self.done = False
        self.value: Any = None
        self.error: Exception | None = None
        self.onProgress: Callable[[float | None, str], None] = lambda fraction, step: None
        self._poll, self._abort = poll, abort
        self._callbacks: list[Callable[[Job], None]] = []

    def then(self, callback: Callable[["Job"], None]) -> "Job":
        """Call `callback(job)` when the job has ended, in whatever way."""
        if self.done:
            callback(self)
        else:
            self._callbacks.append(callback)
        return self

    def wait(self) -> Any:
        try:
            while not self.done:
                self._poll()
        finally:
            self.cancel()  # only an interrupted wait leaves anything to cancel
        if self.error:
            raise self.error
        return self.value

    def cancel(self) -> None:
        if not self.done:
            self._abort(self)
            self.finish(error=Cancelled("Cancelled."))

    def finish(self, value: Any = None, error: Exception | None = None) -> None:
        self.done, self.value, self.error = True, value, error
        for callback in self._callbacks:
            try:
                callback(self)
            except Exception:
                logging.exception("BrainOutcome: a job's callback failed")
        self._callbacks.clear()

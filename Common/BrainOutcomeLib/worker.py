"""The one warm child that runs the library for every module, a job at a time. Its loop is `brainoutcome.worker`."""

import json
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import slicer

from BrainOutcomeLib import packages
from BrainOutcomeLib.child import Child, Job
from BrainOutcomeLib.errors import Cancelled, InputError, JobError

_SERVE = "sys.path[:0] = sys.argv[1:]; from brainoutcome.worker import main; main()"


@dataclass(frozen=True)
class _Request:
    job: Job
    message: dict[str, Any]
    deliver: Callable[[Any], Any]
    reword: Callable[[str], str]


class Worker:
    def __init__(self) -> None:
        self.child: Child | None = None
        self._queue: list[_Request] = []
        self._running: _Request | None = None
        self._modules: dict[str, None] = {}

    def warm(self, modules: Iterable[str] = ()) -> None:
        """Start the child if it can run, and have it import `modules` while the user is still choosing inputs."""
        self._modules |= dict.fromkeys(modules)
        if packages.isInstalled():
            self._started().send(json.dumps({"warm": list(self._modules)}))

    def submit(
        self,
        function: str,
        arguments: Mapping[str, Any],
        folder: Path,
        deliver: Callable[[Any], Any],
        reword: Callable[[str], str],
    ) -> Job:
        """Queue a call. The job's value is `deliver` of the function's, and a refusal goes through `reword`."""
        job = Job(poll=lambda: self._started().poll(100), abort=self._abort)
        message = {"function": function, "arguments": arguments, "folder": str(folder)}
        self._queue.append(_Request(job, message, deliver, reword))
        self._next()
        return job

    def cancelAll(self) -> None:
        for request in [*self._queue, *filter(None, [self._running])]:
            request.job.cancel()

    def stop(self) -> None:
        """End the child and every job. The next job starts another."""
        requests, self._queue = [*filter(None, [self._running]), *self._queue], []
        self._kill()
        for request in requests:
            request.job.finish(error=Cancelled("Cancelled."))

    def _started(self) -> Child:
        if self.child is None:
            paths = [str(packages.LIBRARY.parent), str(packages.folder())]
            self.child = Child(_SERVE, paths, self._onLine, self._onExit)
        return self.child

    def _next(self) -> None:
        if self._running is None and self._queue:
            self._running = self._queue.pop(0)
            self._started().send(json.dumps(self._running.message))

    def _kill(self) -> None:
        child, self.child, self._running = self.child, None, None
        if child:
            child.kill()

    def _abort(self, job: Job) -> None:
        self._queue = [request for request in self._queue if request.job is not job]
        if self._running and self._running.job is job:
            self._kill()
            self.warm()
            self._next()

    def _onLine(self, line: str) -> None:
        request = self._running
        if request is None or not line.startswith("{"):
            return
        message = json.loads(line)
        if "progress" in message:
            request.job.onProgress(message["progress"], message["step"])
            return
        self._running = None
        try:
            value = request.deliver(_value(message, request.reword))
        except Exception as error:
            request.job.finish(error=error)
        else:
            request.job.finish(value)
        self._next()

    def _onExit(self, status: int) -> None:
        if self.child:
            logging.error("BrainOutcome: its process ended with status %s\n%s", status, "\n".join(self.child.errors))
        request, self.child, self._running = self._running, None, None
        if request:
            remedy = "It may have run out of memory: close other programs and try again. The error log has details."
            request.job.finish(error=JobError(f"The calculation stopped unexpectedly. {remedy}"))
        self._next()


def _value(message: Mapping[str, Any], reword: Callable[[str], str]) -> Any:
    if "refused" in message:
        raise InputError(reword(message["refused"]))
    if "failed" in message:
        logging.error("BrainOutcome: %s", message["traceback"])
        raise JobError(f"The calculation failed ({reword(message['failed'])}). The error log has details to report.")
    return message["value"]


@cache
def worker() -> Worker:
    shared = Worker()
    packages.beforeChange.append(shared.stop)
    slicer.app.connect("aboutToQuit()", shared.stop)
    slicer.mrmlScene.AddObserver(slicer.mrmlScene.StartCloseEvent, lambda *_: shared.cancelAll())
    return shared

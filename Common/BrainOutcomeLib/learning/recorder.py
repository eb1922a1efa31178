"""Recording from the microphone, in a child of its own so that it never waits behind a long job."""

import tempfile
from pathlib import Path

from BrainOutcomeLib import packages
from BrainOutcomeLib.child import Job
from BrainOutcomeLib.worker import Worker


class Recorder:
    """The job's progress is the sound level, and its step the time so far. Cancelling it keeps what was recorded."""

    def __init__(self) -> None:
        self._stopFile: Path | None = None

    def start(self, path: Path) -> Job:
        scratch, worker = tempfile.TemporaryDirectory(prefix="brainoutcome-", ignore_cleanup_errors=True), Worker()
        self._stopFile = Path(scratch.name, "stop")
        packages.beforeChange.append(worker.stop)

        def release(_: Job) -> None:
            self._stopFile = None
            packages.beforeChange.remove(worker.stop)
            worker.stop()
            scratch.cleanup()

        arguments = {"path": str(path), "until": str(self._stopFile)}
        return worker.submit("screening.record", arguments, Path(scratch.name), lambda value: value, str).then(release)

    def stop(self) -> None:
        if self._stopFile:
            self._stopFile.touch()

"""The library's dependencies, in a private folder that only the child process sees."""

import json
import os
import platform
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import qt

from BrainOutcomeLib.child import Child, Job
from BrainOutcomeLib.errors import JobError

FOLDER_VARIABLE = "BRAINOUTCOME_PACKAGES"
LIBRARY = Path(__file__).resolve().parents[1] / "brainoutcome"
_STAMP = "brainoutcome-installed.json"
_PIP = "import runpy; runpy.run_module('pip', run_name='__main__', alter_sys=True)"
_DAY_S = 86_400

# Called before the folder changes, so that no process still has its files open.
beforeChange: list[Callable[[], None]] = []


def folder() -> Path:
    """A subfolder of our own even under the user's chosen root, so that removing it removes nothing else."""
    default = Path(qt.QStandardPaths.writableLocation(qt.QStandardPaths.GenericDataLocation)) / "BrainOutcome"
    root = Path(os.environ.get(FOLDER_VARIABLE) or default).expanduser().resolve()
    return root / f"packages-{sys.implementation.cache_tag}-{platform.machine()}"


def requirements(extras: Iterable[str] = ()) -> set[str]:
    files = [LIBRARY / "requirements.txt", *(LIBRARY / f"requirements-{extra}.txt" for extra in extras)]
    lines = (line.partition("#")[0].strip() for file in files for line in file.read_text(encoding="utf-8").splitlines())
    return set(filter(None, lines))


def isInstalled(extras: Iterable[str] = ()) -> bool:
    """False also when a new release asks for something else."""
    return requirements(extras) <= set(_stamp().get("requirements", ()))


def install(extras: Iterable[str] = (), wheels: str | Path | None = None) -> None:
    """Install what is missing, and block until done. Calling it is the consent. `wheels` is a folder to use offline."""
    extras = list(extras)
    if not isInstalled(extras):
        startInstall(extras, wheels).wait()


def startInstall(extras: Iterable[str] = (), wheels: str | Path | None = None) -> Job:
    """Resolve everything together into a new folder, which replaces the old one only when it is complete."""
    earlier = (extra for extra in _stamp().get("extras", ()) if (LIBRARY / f"requirements-{extra}.txt").exists())
    extras, target = sorted({*extras, *earlier}), folder()
    stamp = {"format": 1, "extras": extras, "requirements": sorted(requirements(extras))}
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _sweep(olderThanS=_DAY_S)
        staging = Path(tempfile.mkdtemp(prefix=f"{target.name}.partial-", dir=target.parent))
    except OSError as error:
        raise JobError(f"{target.parent}: cannot be written. Set {FOLDER_VARIABLE} to a folder that can.") from error

    def onLine(line: str) -> None:
        if line.startswith(("Collecting", "Installing")):
            job.onProgress(None, " ".join(line.split()[:2]) if line.startswith("Collecting") else "Unpacking")

    def onExit(status: int) -> None:
        try:
            if status:
                cause = next((line for line in reversed(pip.errors) if line.startswith("ERROR")), f"status {status}")
                raise OSError(cause.removeprefix("ERROR: "))
            (staging / "new" / _STAMP).write_text(json.dumps(stamp), encoding="utf-8")
            _retire(staging / "old")
            (staging / "new").rename(target)
        except OSError as error:
            remedy = (
                "Check the folder of wheels." if wheels else "Check the network, or install from a folder of wheels."
            )
            job.finish(error=JobError(f"The packages could not be installed ({error}). {remedy}"))
        else:
            job.finish()

    source = ["--no-index", "--find-links", str(wheels)] if wheels else []
    options = ["--only-binary=:all:", "--no-input", "--no-warn-conflicts", "--disable-pip-version-check", *source]
    pip = Child(
        _PIP, ["install", "--target", str(staging / "new"), *options, *sorted(requirements(extras))], onLine, onExit
    )
    job = Job(poll=lambda: pip.poll(100), abort=lambda _: pip.kill())
    return job.then(lambda _: shutil.rmtree(staging, ignore_errors=True))


def uninstall() -> None:
    """Remove the private folder. The next job asks to install it again."""
    _sweep(olderThanS=0)
    try:
        _retire(folder().with_name(f"{folder().name}.partial-removed"))
    except OSError as error:
        raise JobError(f"{folder()}: cannot be removed ({error.strerror}). Close other Slicer windows.") from error
    _sweep(olderThanS=0)


def _retire(destination: Path) -> None:
    for callback in beforeChange:
        callback()
    if folder().exists():
        folder().rename(destination)


def _sweep(olderThanS: float) -> None:
    """Remove what an installation left when Slicer was killed."""
    for partial in folder().parent.glob(f"{folder().name}.partial-*"):
        if not olderThanS or time.time() - partial.stat().st_mtime > olderThanS:
            shutil.rmtree(partial, ignore_errors=True)


def _stamp() -> dict[str, list[str]]:
    try:
        return json.loads((folder() / _STAMP).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}

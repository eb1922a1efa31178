"""Set up a private environment in .venv, then run something in it.

python3 run.py demo       the demo; any other `brainoutcome` command works too
python3 run.py test       the tests; further arguments go to pytest
python3 run.py check      ruff, mypy and the import rules
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def call(program: str, *arguments: str, folder: Path | None = ROOT) -> None:
    if status := subprocess.call([str(PROGRAMS / program), *arguments], cwd=folder):
        sys.exit(status)


def install(name: str, *arguments: str) -> None:
    """Run `pip install`, unless it has already run with today's requirements."""
    lists = [ROOT / "pyproject.toml", *sorted((ROOT / "Common" / "brainoutcome").glob("requirements*.txt"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in lists)).hexdigest()
    stamp = ENVIRONMENT / f"installed-{name}"
    if stamp.exists() and stamp.read_text() == digest:
        return
    print("Installing into .venv ...", flush=True)
    if not PROGRAMS.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    call("python", "-m", "pip", "install", "--quiet", "pip>=25.1")
    call("python", "-m", "pip", "install", "--quiet", *arguments)
    stamp.write_text(digest)


def install_pyradiomics() -> None:
    """The reference for our features has no wheels, and its source builds up to Python 3.11 only."""
    if sys.version_info < (3, 12) and shutil.which("cc"):
        install("pyradiomics-needs", "--group", "pyradiomics")
        install("pyradiomics", "--no-build-isolation", "--no-deps", "pyradiomics==3.0.1")


def check() -> None:
    sources = ["Common", "benchmarks", "run.py", *(path.parent.name for path in ROOT.glob("*/Resources"))]
    call("ruff", "check")
    call("ruff", "format", "--check")
    call("mypy", *sorted(set(sources)))
    call("lint-imports")


def main(arguments: list[str]) -> None:
    if arguments[:1] not in (["test"], ["check"]):
        install("library", "--editable", ".")
        call("brainoutcome", *arguments, folder=None)
        return
    install("dev", "--editable", ".[all]", "--group", "dev")
    if arguments[0] == "test":
        install_pyradiomics()
        call("pytest", *arguments[1:])
    else:
        check()


if __name__ == "__main__":
    main(sys.argv[1:])

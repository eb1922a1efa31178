"""Features kept on disk under a digest of all that they depend on, so that an interrupted run resumes."""

import hashlib
import json
import os
import sys
import uuid
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from brainoutcome import __version__

FOLDER_VARIABLE = "BRAINOUTCOME_CACHE"
Entry = tuple[np.ndarray, list[str]]  # values and warnings


def cache_folder() -> Path:
    if chosen := os.environ.get(FOLDER_VARIABLE):
        return Path(chosen).expanduser()
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    root = os.environ.get("LOCALAPPDATA") or os.environ.get("XDG_CACHE_HOME") or usual
    return Path(root).expanduser() / "brainoutcome"


def digest_of(*parts: Any) -> str:
    """Of arrays and JSON values, and of this release."""
    digest = hashlib.sha256(__version__.encode())
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.str}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(json.dumps(part, sort_keys=True, default=lambda array: array.tolist()).encode())
    return digest.hexdigest()


def cached(key: str, compute: Callable[[], Entry]) -> Entry:
    """An entry that is damaged is computed again."""
    path = cache_folder() / "features" / f"{key}.npz"
    try:
        with path.open("rb") as file, np.load(file) as entry:
            return entry["values"], entry["warnings"].tolist()
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        pass
    values, warnings = compute()
    partial = path.with_name(f"{uuid.uuid4().hex}.partial.npz")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        np.savez(partial, values=values, warnings=np.array(warnings, dtype=str))
        partial.replace(path)
    except OSError:
        return values, [*warnings, f"Features could not be cached. Set {FOLDER_VARIABLE} to a folder with room."]
    return values, warnings

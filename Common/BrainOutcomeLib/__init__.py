"""The Slicer side of every BrainOutcome module. It never imports the library, which runs in a child process.

`scene` holds all that needs only MRML. The other modules need the application, and are imported when first named.
"""

import importlib
from typing import Any

_HOMES = {"install": "packages", "uninstall": "packages", "isInstalled": "packages", "InputError": "errors"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

"""Outcome prediction from brain MRI. Research software, not a medical device.

>>> import brainoutcome
>>> result = brainoutcome.tissue_fate.predict(dwi="dwi.nii.gz", adc="adc.nii.gz", out="result")
>>> result.values["core_ml"]
"""

import importlib
import importlib.util
from typing import Any

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """Import a task when it is first named, so that `import brainoutcome` costs nothing."""
    if name == "demo":
        return importlib.import_module(f"{__name__}.demonstration").demo
    if name.startswith("_") or importlib.util.find_spec(f"{__name__}.{name}") is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")

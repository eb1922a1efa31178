"""Radiomic features with pyradiomics' names and values.

>>> brainoutcome.radiomics("t1.nii.gz", mask="tumour.nii.gz", all_filters=True, out="features")
>>> compute(image, mask, Settings(bin_count=32))["original_glcm_Contrast"]
"""

import sys
from types import ModuleType
from typing import Any

from brainoutcome.radiomics.engine import Features, compute, compute_pairs, glcm_by_direction
from brainoutcome.radiomics.extraction import extract
from brainoutcome.radiomics.params import read_params, to_params
from brainoutcome.radiomics.plan import feature_names
from brainoutcome.radiomics.settings import ALL_FILTERS, Settings
from brainoutcome.radiomics.slicer_tables import from_slicer_radiomics
from brainoutcome.results import PathLike, Result

__all__ = [
    "ALL_FILTERS",
    "Features",
    "Settings",
    "compute",
    "compute_pairs",
    "demo",
    "extract",
    "feature_names",
    "from_slicer_radiomics",
    "glcm_by_direction",
    "read_params",
    "to_params",
]


def demo(out: PathLike | None = None) -> Result:
    """The features of a generated lesion."""
    from brainoutcome.radiomics.demonstration import demo

    return demo(out)


class _Command(ModuleType):
    """The command has no verb, so the package itself is its function."""

    def __call__(self, *arguments: Any, **options: Any) -> Result:
        return extract(*arguments, **options)


sys.modules[__name__].__class__ = _Command

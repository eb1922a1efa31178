"""Perfusion maps from raw DSC and DCE series.

>>> result = dsc("perfusion.nii.gz", out="maps")
>>> result["tmax"].array
"""

from brainoutcome.perfusion.curves import Curves
from brainoutcome.perfusion.dce_maps import dce
from brainoutcome.perfusion.dsc_maps import dsc
from brainoutcome.perfusion.preparation import PreparedDsc, prepare_dsc, series_timing
from brainoutcome.perfusion.sample import demo, sample_data

__all__ = ["Curves", "PreparedDsc", "dce", "demo", "dsc", "prepare_dsc", "sample_data", "series_timing"]

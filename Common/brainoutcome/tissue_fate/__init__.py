"""Core, tissue at risk and predicted infarct from DWI, ADC and Tmax (Benzakoun et al., 2021)."""

from brainoutcome.tissue_fate.prediction import predict
from brainoutcome.tissue_fate.sample import demo, sample_data

__all__ = ["demo", "predict", "sample_data"]

"""The outcome of a stroke: from a whole DSC series with no segmentation, or from age, NIHSS and a drawn lesion.

>>> predict(model="starter", lesion="lesion.nii.gz", dwi="dwi.nii.gz", age=71, nihss=9).values["probability"]
>>> model = train("cohort.csv")["model"]
>>> predict(model=model, dsc="perfusion.nii.gz").values["probability"]
"""

from brainoutcome.stroke_outcome.commands import evaluate, features, predict, train, validate
from brainoutcome.stroke_outcome.sample import demo, sample_data
from brainoutcome.stroke_outcome.starter import model_card
from brainoutcome.stroke_outcome.weights import download_weights, med3d_status

__all__ = [
    "demo",
    "download_weights",
    "evaluate",
    "features",
    "med3d_status",
    "model_card",
    "predict",
    "sample_data",
    "train",
    "validate",
]

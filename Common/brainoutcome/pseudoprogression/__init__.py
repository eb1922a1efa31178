"""Pseudoprogression or progression of a treated glioblastoma, from the texture of its Ktrans and rCBV maps.

>>> model = train("cohort.csv")["model"]
>>> predict(model=model, t1="t1.nii.gz", rcbv="rcbv.nii.gz", voi="lesion.seg.nrrd").values["probability"]
"""

from brainoutcome.pseudoprogression.commands import evaluate, features, predict, train, validate
from brainoutcome.pseudoprogression.sample import demo, sample_data

__all__ = ["demo", "evaluate", "features", "predict", "sample_data", "train", "validate"]

"""Outcome after thrombolysis, from clinical values, by an interpretable k-nearest neighbours.

>>> model = train("cohort.csv", outcome="mrs_90d")["model"]
>>> predict(model=model, age=71, sex="F", nihss=14).values["probability"]

The scikit-learn estimator is `brainoutcome.thrombolysis.estimator.AdvancedKNN`.
"""

from brainoutcome.thrombolysis.commands import demo, evaluate, features, predict, train, validate
from brainoutcome.thrombolysis.sample import sample_data

__all__ = ["demo", "evaluate", "features", "predict", "sample_data", "train", "validate"]

"""Screening for cerebral infarction from a speech recording and MoCA-B scores.

>>> model = train("cohort.csv")["model"]
>>> predict(model=model, audio="picture_description.wav", M1=1, M3=2).values["probability"]
"""

from brainoutcome.screening.analyses import analyse
from brainoutcome.screening.commands import demo, evaluate, features, predict, train, validate
from brainoutcome.screening.recording import record
from brainoutcome.screening.sample import sample_data
from brainoutcome.screening.speech import speech_licence

__all__ = [
    "analyse",
    "demo",
    "evaluate",
    "features",
    "predict",
    "record",
    "sample_data",
    "speech_licence",
    "train",
    "validate",
]

"""What a task tells the shared commands about itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from brainoutcome.learning.cohort import Cohort
from brainoutcome.learning.extraction import Extractor
from brainoutcome.learning.methods import Method
from brainoutcome.learning.model import Model
from brainoutcome.reports import Block


@dataclass(frozen=True)
class Task:
    """Only `name`, `title` and `methods` are needed.

    methods     every method, for a cohort; the first wins ties
    mrs         whether an outcome of scores is mRS, to be split at > 2
    reserved    columns that are no features by default, each with the reason
    companions  methods kept in the model to explain it, whichever is chosen to predict
    review      checks or changes the cohort before any fold is drawn, and so must not choose by the outcome
    describe    JSON about the final model, for `result.json` and the card's `details`
    explain     JSON about one patient, from the model and the patient's values
    blocks      the report's blocks for whatever `review`, `describe` or `explain` put into a result's values
    """

    name: str
    title: str
    methods: Callable[[Cohort], Sequence[Method]]
    mrs: bool = False
    extractor: Extractor | None = None
    reserved: Mapping[str, str] = field(default_factory=dict)
    companions: Sequence[str] = ()
    review: Callable[[Cohort], Cohort] = lambda cohort: cohort
    describe: Callable[[Cohort, Model], Mapping[str, Any]] = lambda cohort, model: {}
    explain: Callable[[Model, np.ndarray], Mapping[str, Any]] = lambda model, values: {}
    blocks: Callable[[Mapping[str, Any]], Sequence[Block]] = lambda values: ()

"""The logic of the modules that learn, as a batch script uses it."""

import json

import slicer
from cohorts import phantom_cohort
from driving import leftovers, raises, scratch
from InfarctScreening import InfarctScreeningLogic
from Thrombolysis import ThrombolysisLogic

from BrainOutcomeLib.errors import InputError
from BrainOutcomeLib.learning.logic import keptFolder, modelOf


def test_all_five_commands_take_nodes_and_paths():
    logic, out = ThrombolysisLogic(), scratch() / "model"
    table = slicer.util.loadTable(str(phantom_cohort(ThrombolysisLogic, patients=100)))
    options = {"features": ["age", "sex", "nihss"], "method": "logistic", "folds": 3}
    kept, given = logic.train(table, **options), logic.train(cohort=table, out=out, **options)
    assert modelOf(kept).is_relative_to(keptFolder()) and modelOf(kept).read_bytes() == (out / "model.zip").read_bytes()
    assert given.values["auc"] == json.loads((out / "result.json").read_text())["auc"]
    assert logic.validate(logic.features(table).nodes["features"], **options).values["auc"] == given.values["auc"]
    mild, severe = (logic.predict(model=kept, age=71, sex="F", nihss=nihss).values for nihss in (2, 20))
    assert mild["probability"] < 0.5 < severe["probability"]
    others = phantom_cohort(ThrombolysisLogic, patients=60, seed=1)
    assert logic.evaluate(others, model=out / "model.zip").values["auc"] > 0.6
    assert logic.predict(model=kept, cohort=others).nodes["predictions"].GetNumberOfRows() == 60
    with raises(InputError, "is a model for thrombolysis"):
        InfarctScreeningLogic().predict(model=kept, M7=1)
    assert not leftovers()

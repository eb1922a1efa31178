"""A cohort whose lesions all have one mean and one spread, and whose classes differ plainly in texture."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from brainoutcome import pseudoprogression
from brainoutcome.errors import InputError
from brainoutcome.images import Grid, Image, Mask

GRID = Grid((12, 12, 4), np.eye(4))
VOI = Mask(np.pad(np.ones((8, 8, 2), bool), [(2, 2), (2, 2), (1, 1)]), GRID)
QUICK = {"method": "logistic", "folds": 3, "jobs": 1}


def ktrans(seed, mean=0.15):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=GRID.shape), 1.2 * (seed % 2))
    inside = noise[VOI.array]
    return Image((mean + 0.03 * (noise - inside.mean()) / inside.std()).astype(np.float32), GRID)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("matched")
    VOI.save(folder / "voi.nii.gz")
    for seed in range(20):
        ktrans(seed).save(folder / f"{seed}.nii.gz")
    rows = [f"P{seed},{seed % 2},{seed}.nii.gz,voi.nii.gz" for seed in range(20)]
    (folder / "cohort.csv").write_text("\n".join(["patient,outcome,ktrans,voi", *rows]))
    return folder / "cohort.csv"


@pytest.fixture(scope="module")
def matched(cohort):
    return pseudoprogression.train(cohort, **QUICK)


@pytest.mark.parametrize("seed", [100, 101])
def test_a_mean_that_varied_by_rounding_alone_does_not_decide_a_new_patient(matched, seed):
    given = {"model": matched["model"], "voi": VOI}
    answers = [pseudoprogression.predict(ktrans=ktrans(seed, mean), **given).values for mean in (0.149, 0.151)]
    assert [own["probability"] > 0.5 for own in answers] == [bool(seed % 2)] * 2
    assert answers[0]["probability"] == pytest.approx(answers[1]["probability"], abs=0.01)


def test_the_feature_table_validates_as_the_images_do(cohort, matched):
    table = pseudoprogression.features(cohort, jobs=1)["features"].columns
    from_table = pseudoprogression.validate(table, **QUICK)
    assert from_table.values["feature_count"] == matched.values["feature_count"] == 310
    assert from_table["predictions"]["probability"] == pytest.approx(matched["predictions"]["probability"])


def test_each_row_has_three_drivers_when_hundreds_of_features_share_the_weight(cohort, matched):
    predictions = pseudoprogression.predict(model=matched["model"], cohort=cohort, jobs=1)["predictions"]
    assert [cell.count("ktrans_") for cell in predictions["drivers"]] == [3] * 20


@pytest.mark.parametrize("verb", [pseudoprogression.predict, pseudoprogression.evaluate])
def test_a_cohort_without_the_models_map_is_told_which_column_to_add(cohort, matched, verb):
    other = cohort.with_name("other.csv")
    other.write_text(cohort.read_text().replace("ktrans", "rcbv"))
    with pytest.raises(InputError, match=r"names no Ktrans maps.*Add a column `ktrans`"):
        verb(cohort=other, model=matched["model"])


def test_one_file_given_as_both_maps_is_refused(cohort):
    path = cohort.with_name("0.nii.gz")
    with pytest.raises(InputError, match="both Ktrans and rCBV"):
        pseudoprogression.predict(ktrans=path, rcbv=path, voi=VOI)


def test_a_ktrans_map_that_leaks_everywhere_is_told_so():
    leaky = replace(ktrans(0), array=np.where(VOI.array, ktrans(0).array, 0.8))
    with pytest.raises(InputError, match=r"median outside the lesion is 0\.8,"):
        pseudoprogression.predict(ktrans=leaky, voi=VOI)
    stated = pseudoprogression.predict(ktrans=leaky, voi=VOI, ktrans_unit="1/min")
    assert stated.values["ktrans"]["mean"] == pytest.approx(0.15)

"""Cohorts as table nodes, results that notice a changed file, and what the learning panels write."""

import pytest
import slicer

from brainoutcome import thrombolysis
from brainoutcome.phantoms.thrombolysis import thrombolysis_cohort
from brainoutcome.tables import read_table
from BrainOutcomeLib.errors import InputError
from BrainOutcomeLib.learning import figures
from BrainOutcomeLib.scene.outputs import Outputs
from BrainOutcomeLib.scene.records import addRecords, saveTable, tableOf
from BrainOutcomeLib.scene.results import Call, Result
from BrainOutcomeLib.scene.table_files import tableFile
from BrainOutcomeLib.scene.tables import rowsOf


@pytest.fixture
def loaded(scene, tmp_path):
    def loaded(text):
        (path := tmp_path / "cohort.csv").write_text(text, encoding="utf-8")
        node, storage = (scene.AddNode(kind()) for kind in (slicer.vtkMRMLTableNode, slicer.vtkMRMLTableStorageNode))
        node.SetName("Cohort")
        node.SetAndObserveStorageNodeID(storage.GetID())
        storage.SetFileName(str(path))
        assert storage.ReadData(node)
        return node

    return loaded


@pytest.fixture
def read(tmp_path_factory):
    return lambda node: read_table(tableFile(node, tmp_path_factory.mktemp("job") / "cohort.csv"))


@pytest.fixture(scope="module")
def noise():
    columns = dict(thrombolysis_cohort(60, signal=0).columns)
    columns["<b>nihss"] = columns.pop("nihss")
    return thrombolysis.train(columns, method="logistic", folds=3)


def test_a_table_that_slicer_misreads_stands_for_its_file_until_it_is_edited(loaded, read):
    node = loaded("patient;onset\n007;2,5\n008;1,5\n")
    table = read(node)
    assert table.column("patient").text() == ["007", "008"] and list(table.column("onset").numbers().values) == [
        2.5,
        1.5,
    ]
    node.RemoveRow(1)
    with pytest.raises(InputError, match="Cohort: is separated by semicolons"):
        read(node)


def test_an_edited_table_keeps_its_paths_and_its_identifiers(loaded, read, tmp_path):
    (tmp_path / "007").mkdir()
    (tmp_path / "007" / "dwi.nii").touch()
    node = loaded("patient,dwi,age\n007,007\\dwi.nii,70\n")
    node.SetCellText(0, 1, "007\\dwi.nii")
    node.SetCellText(0, 2, "71")
    table = read(node)
    assert [table.column(name).text() for name in ("patient", "age")] == [["007"], ["71"]]
    assert table.path(table.column("dwi").text()[0]) == tmp_path / "007" / "dwi.nii"


def test_a_node_gives_the_cells_that_it_shows_after_either_it_or_its_file_changed(loaded, read, tmp_path):
    node = loaded("patient,age\n007,70\n")
    read(node)
    (tmp_path / "cohort.csv").write_text("patient,age\n007,900\n")
    assert read(node).column("age").text() == ["70"]
    node = loaded("patient,age\n007,70\n")
    read(node)
    node.GetTable().GetColumn(1).SetValue(0, "71")  # which tells the node nothing
    assert read(node).column("age").text() == ["71"]


def test_a_result_notices_a_replaced_file_but_outlives_a_missing_one(scene, tmp_path):
    (cohort := tmp_path / "cohort.csv").write_text("first")
    (tmp_path / "predictions.csv").write_text(text := "patient,probability\n007,0.25\n'=1+1,\n")
    call = Call.of("task.predict", {"cohort": cohort})
    result = Result.create(scene, call, Outputs("Task", tables={"predictions": "Predictions"}))
    result.fill(tmp_path, {}, "report", call.options)
    saveTable(tableOf(result), tmp_path / "saved.csv")
    assert (tmp_path / "saved.csv").read_text() == text
    addRecords(result, "weights", "Weights", [{"name": "=1+1", "p": 0.5}])
    assert rowsOf(result.nodes["weights"]) == [["name", "p"], ["'=1+1", "0.5"]]

    cohort.write_text("second")
    with pytest.raises(InputError, match=r"cohort\.csv was changed"):
        result.report()
    cohort.unlink()
    assert result.report() == "report"


def test_a_model_of_noise_is_doubted_and_its_probability_gets_no_headline(noise):
    patient = {own["name"]: own["typical"] for own in noise.values["card"]["inputs"]}
    values = thrombolysis.predict(model=noise["model"], values=patient).values
    assert figures.resultDoubts(values) == figures.resultDoubts(noise.values) == [figures.PHANTOM, figures.CHANCE]
    assert "no verdict" in figures.resultText(values) and "<font" not in figures.resultText(values)
    assert len(figures.cautions(values)) == len(values["warnings"]) - 2


def test_every_section_of_a_report_is_shown_and_users_text_stays_text(noise):
    report = noise.report().html()
    text = figures.reportText(report)
    assert text.count("<h2>") == report.count("<h2>") > 5 and text.count("<img") == report.count("<img") > 0
    assert "&lt;b&gt;nihss" in text and "<b>" not in text
    table = figures.tableText("Rows", [["patient", "probability"], ["<b>", "0.254"], ["0.5", "1e-05"]])
    assert all(cell in table for cell in (">&lt;b&gt;<", ">25 %<", ">0.5<", ">&lt; 1 %<"))

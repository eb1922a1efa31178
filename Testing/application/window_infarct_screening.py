"""The InfarctScreening panel, with a virtual microphone where PulseAudio is installed."""

import os
import shutil
import subprocess
import unittest
import wave
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import qt
import slicer
from cohorts import choose, click, fill, fresh, phantom_cohort, pick, report_text, settle, tick
from driving import data, leftovers, pause, reopen, scratch, screenshot, until
from InfarctScreening import InfarctScreeningLogic

import BrainOutcomeLib
from BrainOutcomeLib import packages
from BrainOutcomeLib.learning.logic import keptFolder, modelOf
from BrainOutcomeLib.scene.tables import rowsOf

PITCH = "F0semitoneFrom27.5Hz_sma3nz_amean"
SEMITONES_OF_120_HZ = 25.51  # 12 log2(120 / 27.5)


def cohort_file():
    BrainOutcomeLib.install(["speech"])
    return phantom_cohort(InfarctScreeningLogic, patients=24)


@cache
def model():
    logic = InfarctScreeningLogic()
    return modelOf(logic.train(cohort_file(), method="logistic", folds=3, features=[PITCH, "M7"]))


def ready():
    path = model()
    widget = fresh("InfarctScreening", "Patient")
    choose(widget, widget.modelBox.file, path)
    fill(widget, {"M7": 1})
    return widget


def pitch(widget):
    assert widget.result, widget.runBar.error.label.text
    return next(own["value"] for own in widget.result.values["drivers"] if own["name"] == PITCH)


@contextmanager
def microphone(sound):
    """A private sound server whose only input hears `sound`."""
    if not shutil.which("pulseaudio"):
        raise unittest.SkipTest("recording was not tested: install PulseAudio")
    folder = scratch()
    socket = folder / "socket"
    modules = ["module-null-sink rate=48000 channels=1 norewinds=1", f"module-native-protocol-unix socket={socket}"]
    with mock.patch.dict(os.environ, PULSE_SERVER=f"unix:{socket}"):
        home = {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder), "PULSE_SERVER": f"unix:{socket}"}
        environment = {"PATH": os.environ["PATH"], **home}
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no"]
        command += [f"--load={modules[0]}", f"--load={modules[1]} auth-anonymous=1"]
        processes = [subprocess.Popen(command, env=environment)]
        try:
            until(socket.exists)
            yield lambda: processes.append(subprocess.Popen(["paplay", str(sound)], env=environment))
        finally:
            for process in reversed(processes):
                process.terminate()
                process.wait()


def test_a_cohort_of_recordings_is_trained_and_a_patient_plotted_against_it():
    BrainOutcomeLib.install(["speech"])
    widget = fresh("InfarctScreening", "Cohort")
    cohort = widget.cohortBox
    click(widget, cohort.sampleButton)
    pick(cohort.design, "5 folds")
    tick(cohort.methods, "KNN", "Logistic regression")
    click(widget, cohort.buttons["train"])
    assert cohort.resultView.result, cohort.runBar.error.label.text
    assert cohort.resultView.result.values["better_than_chance"] and "Correlation map" in report_text()
    screenshot("infarct-screening-cohort")

    widget.tabs.currentIndex = 0
    typed = [own for own in widget.modelBox.card["inputs"] if not own["extracted"]]
    fill(widget, {own["name"]: round(own["typical"]) for own in typed} | {"M7": 1})
    assert not widget.applyButton.enabled and "recording" in widget.wantedLabel.text
    choose(widget, widget.audio, Path(cohort.source).parent / "recordings" / "new.wav")
    click(widget, widget.applyButton)
    values = widget.result.values
    screenshot("infarct-screening")
    assert values["verdict"] == "infarct" and "The patient against the cohort" in report_text()
    assert len(rowsOf(widget.result.nodes["groups"])) == 1 + 2 * 10

    reopen()
    settle(widget)
    assert widget.result.values == values and "The patient against the cohort" in report_text()
    widget.newButton.click()
    assert widget.result is None and not widget.audio.edit.text and "The patient against" not in report_text()


def test_a_recording_is_measured_and_a_silent_or_replaced_one_shows_no_result():
    widget, path = ready(), scratch() / "Zoë 1.wav"
    shutil.copy(cohort_file().parent / "recordings" / "new.wav", path)
    choose(widget, widget.audio, path)
    click(widget, widget.applyButton)
    assert abs(pitch(widget) - SEMITONES_OF_120_HZ) < 0.3
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(100_000))
    until(lambda: not widget.resultView.figures.text, 5)
    assert "was changed" in widget.resultView.status.label.text
    click(widget, widget.applyButton)
    assert "is silent" in widget.runBar.error.label.text and not widget.resultView.figures.text


def test_an_edited_table_node_still_finds_its_recordings_and_a_lost_one_is_listed():
    path = cohort_file()
    table = slicer.util.loadTable(str(path))
    while table.GetNumberOfRows() > 3:
        table.RemoveRow(3)
    table.SetCellText(1, table.GetColumnIndex("audio"), "recordings/lost.wav")
    widget = fresh("InfarctScreening", "Cohort")
    widget.cohortBox.selector.setCurrentNode(table)
    settle(widget)
    click(widget, widget.cohortBox.buttons["features"])
    screenshot("infarct-screening-features")
    view = widget.cohortBox.resultView
    assert [row[0] for row in rowsOf(view.result.nodes["features"])[1:]] == ["P0001", "P0003"]
    assert view.result.values["extracted"] == 87
    assert f"Row 3: {path.parent / 'recordings' / 'lost.wav'}: cannot be read" in view.warnings.label.text


def test_a_textgrid_is_used_and_never_outlives_its_recording():
    audio, widget = data("speech/61-70968-0000.flac"), ready()
    choose(widget, widget.audio, audio)
    choose(widget, widget.textgrid, audio.with_suffix(".TextGrid"))
    click(widget, widget.applyButton)
    assert widget.result.options["textgrid"].endswith(".TextGrid"), widget.runBar.error.label.text
    choose(widget, widget.audio, cohort_file().parent / "recordings" / "new.wav")
    assert not widget.textgrid.edit.text and widget.result is None


def test_the_microphone_is_recorded_at_its_true_pitch():
    widget = ready()
    with microphone(cohort_file().parent / "recordings" / "new.wav") as play:
        widget.ui.recordButton.click()
        until(lambda: widget.recordBar.progress.maximum or not widget.recordBar.job)
        play()
        until(lambda: widget.recordBar.progress.value > 50 or not widget.recordBar.job)
        assert widget.ui.recordButton.text == "Stop" and not widget.applyButton.enabled
        screenshot("infarct-screening-recording")
        pause(2)
        widget.ui.recordButton.click()
        until(lambda: widget.recordBar.job is None)
    assert Path(widget.parameters.audio).is_relative_to(keptFolder()) and not leftovers()
    click(widget, widget.applyButton)
    assert abs(pitch(widget) - SEMITONES_OF_120_HZ) < 0.3


def test_the_licence_is_shown_before_opensmile_is_installed():
    widget, seen = ready(), []

    def decline():
        dialog = slicer.app.activeModalWidget()
        seen.extend([dialog.text, dialog.detailedText])
        dialog.button(qt.QMessageBox.Cancel).click()

    with mock.patch.dict(os.environ, {packages.FOLDER_VARIABLE: str(scratch())}):
        qt.QTimer.singleShot(100, decline)
        widget.ui.recordButton.click()
        assert "non-commercial" in seen[0] and "audEERING" in seen[1]
        assert widget.runBar.job is widget.recordBar.job is None and not packages.folder().exists()


def test_the_papers_workbook_is_called_no_better_than_chance():
    workbook, widget = data("screening/cis.xlsx"), fresh("InfarctScreening", "Cohort")
    cohort = widget.cohortBox
    choose(widget, cohort.file, workbook)
    assert cohort.size.text.startswith("117 rows") and not cohort.buttons["validate"].enabled
    pick(cohort.outcome, next(name for name in cohort.overview["columns"] if name.startswith("Binary")))
    pick(cohort.design, "5 folds")
    tick(cohort.methods, "KNN")
    click(widget, cohort.buttons["validate"])
    screenshot("infarct-screening-workbook")
    assert "No better than chance" in cohort.resultView.banner.widget.text
    click(widget, cohort.buttons["analyse"])
    screenshot("infarct-screening-analyses")
    assert len(cohort.resultView.result.values["ablation"]) == 10

"""Helpers for the panels that learn from a cohort."""

import csv
from functools import cache

from driving import panel, pause, scratch, until

from BrainOutcomeLib.learning.controls import Choice
from BrainOutcomeLib.learning.report import reportView


@cache
def phantom_cohort(logic_class, **options):
    folder, logic = scratch() / "sample", logic_class()
    logic.startCall(f"{logic.task}.sample_data", {"out": str(folder), **options}).wait()
    return folder / "cohort.csv"


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def fresh(name, tab):
    """The panel on that tab, without the model that it keeps from one scene to the next."""
    widget = panel(name)
    widget.modelBox.choose("")
    widget.tabs.currentIndex = ["Patient", "Cohort"].index(tab)
    return widget


def settle(widget):
    bars = (widget.runBar, widget.modelBox.runBar, widget.cohortBox.runBar, widget.cohortBox.readBar)
    until(lambda: not any(bar.job for bar in bars), 180)
    pause(0.1)


def click(widget, button):
    assert button.enabled
    button.click()
    settle(widget)


def choose(widget, field, path):
    field.edit.text = str(path)
    field.edit.editingFinished()
    settle(widget)


def pick(choice, label):
    index = choice.widget.findText(label)
    assert index >= 0, label
    choice.widget.currentIndex = index


def tick(ticks, *labels):
    for row in range(ticks.list.count):
        if ticks.list.item(row).text() in labels:
            ticks.list.item(row).setCheckState(2)


def fill(widget, values):
    """Type into those of the form's fields that `values` names."""
    for name, field in widget.inputForm.fields.items():
        if name in values and isinstance(field, Choice):
            pick(field, values[name])
        elif name in values:
            field.text = str(values[name])


def report_text():
    return reportView().browser.plainText

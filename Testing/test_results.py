import json

import numpy as np
import pytest

from brainoutcome import progress
from brainoutcome.errors import InputError
from brainoutcome.reports import RESEARCH_NOTICE, Report, Table
from brainoutcome.results import Result, check_folder


class Note:
    def __init__(self, text):
        self.text = text

    def save(self, path):
        if self.text is None:
            raise OSError(28, "No space left on device")
        path.write_text(self.text)


def result(command="job", **notes):
    outputs = {f"{name}.txt": Note(text) for name, text in notes.items()}
    report = Report("<b>title</b>", [Table("t", [["<script>", "=1+1"]])])
    return Result(command, {"n": np.int64(3), "ratio": float("inf")}, lambda: report, outputs)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_values_are_what_result_json_holds(tmp_path):
    saved = result(a="1").save(tmp_path / "new" / "out")
    assert json.loads((saved.folder / "result.json").read_text()) == saved.values
    assert (saved.values["n"], saved.values["ratio"]) == (3, None)


def test_a_report_escapes_text_and_carries_the_notice():
    html = result().report().html()
    assert "<script>" not in html and "&lt;b&gt;title" in html and RESEARCH_NOTICE in html


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match="No space left"):
        result(a="1", b=None).save(tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_a_failed_rerun_leaves_the_earlier_result(tmp_path):
    result(a="1").save(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError):
        result(a="2", b=None).save(tmp_path)
    assert contents(tmp_path) == before


def test_a_rerun_replaces_its_own_files_and_keeps_the_users(tmp_path):
    result(a="1", stale="1").save(tmp_path)
    (tmp_path / "mine.txt").write_text("mine")
    result(a="2").save(tmp_path)
    assert (tmp_path / "a.txt").read_text() == "2" and (tmp_path / "mine.txt").read_text() == "mine"
    assert not (tmp_path / "stale.txt").exists()


@pytest.mark.parametrize("earlier_run", [False, True])
def test_a_file_that_the_user_wrote_or_edited_is_never_replaced(tmp_path, earlier_run):
    if earlier_run:
        result(a="1").save(tmp_path)
    (tmp_path / "a.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"a\.txt: would be replaced"):
        result(a="2").save(tmp_path)
    assert contents(tmp_path) == before


def test_another_commands_folder_is_refused_before_the_work(tmp_path):
    result("first").save(tmp_path)
    with pytest.raises(InputError, match="`second` did not write it"):
        check_folder(tmp_path, "second")


def test_a_part_of_a_job_reports_within_its_share():
    heard = []
    with progress.listen(lambda *news: heard.append(news)), progress.part(0.5, 1.0):
        progress.report(0.5, "half")
    assert heard == [(0.75, "half")]

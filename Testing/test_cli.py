import json
import subprocess
import sys

HEAVY = {"numpy", "scipy", "SimpleITK", "nibabel", "pandas", "sklearn", "numba", "matplotlib", "jinja2", "torch"}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "brainoutcome", "tissue-fate", "predict", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "--dwi" in finished.stdout and "typer" in imported
    assert not imported & HEAVY


def test_the_demo_reports_on_every_task_and_calls_it_a_phantom(cli, tmp_path):
    assert cli("demo", "--out", tmp_path / "demo").exit_code == 0
    reports = json.loads((tmp_path / "demo" / "result.json").read_text())["reports"]
    assert "tissue-fate/report.html" in reports
    for report in reports:
        assert "phantom" in (tmp_path / "demo" / report).read_text(encoding="utf-8"), report

import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest

from brainoutcome import screening
from brainoutcome.errors import InputError
from brainoutcome.phantoms.screening import voice
from brainoutcome.screening.columns import MOCA_SCORES
from brainoutcome.screening.textgrid import patient_intervals
from brainoutcome.tables import Sheet, read_table

opensmile = pytest.importorskip("opensmile")
soundfile = pytest.importorskip("soundfile")
PITCH = "F0semitoneFrom27.5Hz_sma3nz_percentile50.0"


def recorded(tmp_path, samples, rate=16_000, name="speech.wav"):
    soundfile.write(tmp_path / name, samples, rate)
    return tmp_path / name


def features(audio, **more):
    columns = screening.features({"audio": [audio], **{name: [own] for name, own in more.items()}})["features"].columns
    return {name: own[0] for name, own in columns.items() if name != "patient"}


def pitch_hz(found):
    return 27.5 * 2 ** (found[PITCH] / 12)


def textgrid(tmp_path, tiers, encoding="utf-8"):
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "xmin = 0", "xmax = 4", "tiers? <exists>"]
    lines += [f"size = {len(tiers)}", "item []:"]
    for number, (name, intervals) in enumerate(tiers.items(), start=1):
        lines += [f"item [{number}]:", 'class = "IntervalTier"', f'name = "{name}"', "xmin = 0", "xmax = 4"]
        lines += [f"intervals: size = {len(intervals)}"]
        for index, (start, end, label) in enumerate(intervals, start=1):
            lines += [f"intervals [{index}]:", f"xmin = {start}", f"xmax = {end}", f'text = "{label}"']
    (tmp_path / "marks.TextGrid").write_text("\r\n".join(lines), encoding=encoding)
    return tmp_path / "marks.TextGrid"


def test_a_recording_and_its_scores_give_the_workbooks_104_features_with_opensmiles_values(data):
    audio = data / "speech" / "61-70968-0000.flac"
    found = features(audio, **{name.partition("(")[0]: 1 for name in MOCA_SCORES})
    assert list(found) == read_table(data / "screening" / "cis.xlsx").names[4:108]
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    np.testing.assert_allclose(list(found.values())[17:], smile.process_file(str(audio)).iloc[0, :87], rtol=1e-6)


def test_an_aligners_textgrid_gives_its_words(data):
    intervals = patient_intervals(data / "speech" / "acoustic_corpus.TextGrid")
    assert intervals[0] == (1.05, 1.2, "this")


def test_rate_and_a_dead_channel_do_not_change_pitch_or_loudness(tmp_path):
    plain = features(recorded(tmp_path, voice(150, 2)))
    studio = voice(150, 2, 44_100)
    stereo = features(recorded(tmp_path, np.column_stack([studio, 0 * studio]), 44_100, "studio.flac"))
    assert pitch_hz(plain) == pytest.approx(150, rel=0.02)
    for name in (PITCH, "loudness_sma3_amean"):
        assert stereo[name] == pytest.approx(plain[name], rel=0.05)


@pytest.mark.parametrize(
    ("tiers", "encoding"),
    [
        ({"speech": [(0, 2.5, ""), (2.5, 4, '他 said ""so"" 1 2')]}, "utf-16"),
        ({"speaker": [(0, 2.5, "Examiner"), (2.5, 4, "patient")]}, "utf-8"),
        ({"examiner": [(0, 2.5, "go on")], "Patient": [(2.5, 4, "x")]}, "utf-8-sig"),
    ],
)
def test_only_the_patients_marked_speech_counts(tmp_path, tiers, encoding):
    audio = recorded(tmp_path, np.concatenate([voice(100, 2.5), voice(220, 1.5)]))
    assert pitch_hz(features(audio, textgrid=textgrid(tmp_path, tiers, encoding))) == pytest.approx(220, rel=0.02)


@pytest.mark.parametrize(
    ("tiers", "message"),
    [
        ({"A": [(0, 2, "x")], "B": [(2, 4, "x")]}, "not clear which tier.*A, B"),
        ({"A": [(0, 4, "")]}, "marks no speech"),
        ({"A": [(0, 9, "x")]}, "Give the TextGrid of this recording"),
    ],
)
def test_a_doubtful_textgrid_is_refused(tmp_path, tiers, message):
    with pytest.raises(InputError, match=message):
        features(recorded(tmp_path, voice()), textgrid=textgrid(tmp_path, tiers))


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros(48_000), "is silent"),
        (np.full(48_000, 0.2), "is silent"),
        (np.clip(20 * voice(), -0.5, 0.5), "is clipped"),
        (voice(duration_s=0.4), "is too short"),
        (np.random.default_rng(0).normal(0, 0.05, 48_000), "holds no voice"),
    ],
    ids=["zero", "offset", "clipped", "short", "hiss"],
)
def test_a_useless_recording_gets_a_clear_message(tmp_path, samples, message):
    with pytest.raises(InputError, match=f"speech.wav: {message}"):
        features(recorded(tmp_path, samples))


def test_from_recordings_to_a_model_to_a_new_patient(cli, tmp_path):
    random = np.random.default_rng(0)
    y = np.arange(17) % 2
    for number, label in enumerate(y[:16]):
        recorded(tmp_path, voice(random.normal(200 - 80 * label, 8), 1.1, seed=number), name=f"{number} é.wav")
    (tmp_path / "16 é.wav").write_text("not audio")
    columns = {"patient": range(17), "audio": [f"{n} é.wav" for n in range(17)], "outcome": y}
    Sheet(columns).save(tmp_path / "cohort.csv")
    trained = screening.train(tmp_path / "cohort.csv", method="logistic", folds=4)
    assert (trained.values["auc"], trained.values["left_out"][0]["patient"]) == (1, "16")
    trained["model"].save(tmp_path / "model.zip")
    options = ["--model", tmp_path / "model.zip", "--audio", recorded(tmp_path, voice(120, 1.1, seed=99))]
    result = cli("screening", "predict", *options, "--out", tmp_path / "out")
    assert "verdict: 1" in result.output
    assert "less than 10 s of speech" in result.output
    assert "The patient against the cohort" in (tmp_path / "out" / "report.html").read_text()


def test_the_licence_is_opensmiles_own_and_is_shown_without_it():
    script = (
        "import sys; sys.modules['opensmile'] = None; from brainoutcome import screening;"
        "print(screening.speech_licence()); screening.features({'audio': ['a.wav']})"
    )
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    installed = next(file for file in metadata.files("opensmile") if file.name == "LICENSE").read_text()
    assert shown.stdout.split() == installed.split()
    assert "pip install 'brainoutcome[speech]'" in shown.stderr


@pytest.mark.parametrize(("name", "hoarse"), [("cold_corpus.wav", True), ("61-70968-0000.flac", False)])
def test_a_recording_with_hardly_any_pitch_is_flagged(data, name, hoarse):
    warnings = screening.features({"audio": [data / "speech" / name]}).values["warnings"]
    assert any("has a pitch" in warning for warning in warnings) == hoarse


def test_too_few_patients_says_that_recordings_were_left_out(tmp_path):
    audio = [recorded(tmp_path, voice(150 + 30 * n, 2) * (n < 2), name=f"{n}.wav") for n in range(4)]
    with pytest.raises(InputError, match=r"too few patients.*Rows left out: 2.*is silent"):
        screening.validate({"audio": audio, "outcome": [0, 1, 0, 1]}, jobs=1)

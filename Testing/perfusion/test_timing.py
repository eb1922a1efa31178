import json

import nibabel
import numpy as np
import pydicom
import pytest
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

from brainoutcome import perfusion
from brainoutcome.errors import InputError
from brainoutcome.images import Series, read_series
from brainoutcome.images.timing import read_timing
from brainoutcome.phantoms.head import axial_grid

LABELS = {
    "MultiVolume.FrameIdentifyingDICOMTagName": "AcquisitionTime",
    "MultiVolume.FrameLabels": "500,2000,3500,5000",
}
UNITS = "MultiVolume.FrameIdentifyingDICOMTagUnits"


def series(fields):
    return Series(np.zeros((4, 2, 2, 3), np.float32), axial_grid((2, 2, 3), (1, 1, 1)), "scan.nii", fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"RepetitionTime": 1.5},
        {"RepetitionTime": "1500"},
        {"RepetitionTime": 1.5, "nifti_step_s": 1.0},
        {"RepetitionTime": 1.5, "RepetitionTimeExcitation": 0.005},
        {"RepetitionTime": 0.005, "nifti_step_s": 1.5},
        {"RepetitionTime": 0.005, "VolumeTiming": [10, 11.5, 13, 14.5]},
        {"nifti_step_s": 1500},
        {**LABELS, UNITS: "ms", "MultiVolume.DICOM.RepetitionTime": "4.2"},
        {"MultiVolume.FrameLabels": "0,1.5,3,4.5", UNITS: "sec"},
        {"MultiVolume.FrameLabels": "1,2,3,4", UNITS: "count", "MultiVolume.DICOM.RepetitionTime": "1500.0"},
    ],
    ids=str,
)
def test_the_frame_time_is_read_however_it_is_recorded(fields):
    np.testing.assert_allclose(read_timing(series(fields)).frame_times(), [0, 1.5, 3, 4.5])


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"nifti_step_s": 1.0},
        {"RepetitionTime": 0.005, "nifti_step_s": 0.005},
        {"RepetitionTime": 0.75, "nifti_step_s": 1.5},
        {"RepetitionTime": "n/a"},
        {"RepetitionTime": 1.5, "VolumeTiming": [0, 1, 2]},
        {"VolumeTiming": [0, 2, 1, 3]},
        {"MultiVolume.FrameLabels": "0,1,2,3", UNITS: "count"},
        {"MultiVolume.FrameLabels": "0,1,2,3", UNITS: "ms"},
        {**LABELS, UNITS: "ms", "MultiVolume.FrameIdentifyingDICOMTagName": "RepetitionTime"},
        {"axis 3 index values": "0 1 2 3"},
    ],
    ids=str,
)
def test_a_frame_time_is_never_assumed(fields):
    with pytest.raises(InputError, match=r"scan\.nii.*--frame-s"):
        read_timing(series(fields)).frame_times()
    assert read_timing(series(fields), frame_s=2).frame_times()[-1] == 6


@pytest.mark.parametrize("fields", [{"EchoTime": 0.03}, {"EchoTime": 30}, {"MultiVolume.DICOM.EchoTime": "30.0"}])
def test_the_echo_time_is_read_and_can_be_overridden(fields):
    assert read_timing(series(fields)).require("te_ms") == 30
    assert read_timing(series(fields), te_ms=45).require("te_ms") == 45


@pytest.mark.parametrize(
    "options",
    [{}, {"te_ms": 0.03}, {"te_ms": np.nan}, {"frame_s": 1500}, {"frame_s": 0}, {"frame_times_s": [0, 1]}],
    ids=str,
)
def test_a_missing_echo_time_and_options_in_the_wrong_unit_are_refused(options):
    with pytest.raises(InputError, match="--" + next(iter(options), "te_ms").replace("_", "-")):
        read_timing(series({}), **options).require("te_ms")


def test_slice_times_follow_their_direction_and_must_fit():
    fields = {"RepetitionTime": 1.5, "SliceTiming": [0, 1, 0.5]}
    assert read_timing(series(fields | {"SliceEncodingDirection": "k-"})).slice_times_s.tolist() == [0.5, 1, 0]
    assert read_timing(series(fields | {"SliceTiming": [0, 1]})).slice_times_s is None


def test_nifti_timing_is_reported_without_analysis(tmp_path):
    nifti = nibabel.Nifti1Image(np.zeros((3, 3, 3, 4), np.int16), np.diag([2, 2, 2, 1]))
    nifti.header.set_xyzt_units("mm", "msec")
    nifti.header.set_zooms((2, 2, 2, 1800))
    nifti.to_filename(tmp_path / "a.nii.gz")
    (tmp_path / "a.json").write_text(json.dumps({"EchoTime": 0.04}))
    timing = perfusion.series_timing(tmp_path / "a.nii.gz")
    assert (timing["frames"], timing["frame_s"], timing["te_ms"], timing["tr_ms"]) == (4, 1.8, 40, None)
    assert timing["sources"] == {"te_ms": "the sidecar's EchoTime", "frame_s": "NIfTI header"}


@pytest.mark.parametrize(
    "fields",
    [
        'labels: "" "" "" "time"\nunits: "" "" "" "ms"\naxis 3 index values:=0 1500 3000 5000',
        f"MultiVolume.FrameLabels:=0,1500,3000,5000\n{UNITS}:=ms\naxis 3 index values:=0 1 2 3",
    ],
)
def test_slicers_nrrd_fields_give_the_times(tmp_path, fields):
    header = (
        "NRRD0005\ntype: float\ndimension: 4\nspace: left-posterior-superior\nsizes: 2 2 2 4\n"
        "space directions: (1,0,0) (0,1,0) (0,0,2) none\nkinds: domain domain domain list\nendian: little\n"
        f"encoding: raw\nspace origin: (1,2,3)\n{fields}\n\n"
    )
    (tmp_path / "a.seq.nrrd").write_bytes(header.encode() + np.zeros(32, "<f4").tobytes())
    assert perfusion.series_timing(tmp_path / "a.seq.nrrd")["frame_times_s"] == [0, 1.5, 3, 5]


def write_dicom(folder, clock_s, tr_ms):
    study, scan = generate_uid(), generate_uid()
    for number, (frame, place) in enumerate(np.ndindex(len(clock_s), 3)):
        file = pydicom.Dataset()
        file.file_meta = pydicom.dataset.FileMetaDataset()
        file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        file.SOPClassUID, file.SOPInstanceUID, file.Modality = MRImageStorage, generate_uid(), "MR"
        file.StudyInstanceUID, file.SeriesInstanceUID, file.SeriesNumber = study, scan, 1
        file.InstanceNumber, file.AcquisitionNumber, file.Manufacturer = number + 1, frame + 1, "SIEMENS"
        file.ImageType, file.EchoTime, file.RepetitionTime = ["ORIGINAL", "PRIMARY", "M"], 2, tr_ms
        file.ImageOrientationPatient, file.ImagePositionPatient = [1, 0, 0, 0, 1, 0], [0, 0, 5 * place]
        file.PixelSpacing, file.SliceThickness = [2, 2], 5
        minutes, seconds = divmod(clock_s[frame] % 86_400, 60)
        file.AcquisitionTime = f"{int(minutes // 60):02}{int(minutes % 60):02}{seconds:09.6f}"
        file.set_pixel_data(np.full((8, 8), 100 + frame, np.uint16), "MONOCHROME2", 16, generate_instance_uid=False)
        file.save_as(folder / f"{number}.dcm", enforce_file_format=True)


@pytest.mark.parametrize(
    ("clock_s", "tr_ms", "expected_s"),
    [
        (36_000 + np.array([0, 4.5, 9, 20.5]), 5, [0, 4.5, 9, 20.5]),
        (36_000 + np.arange(4) * 1.5, 750, [0, 1.5, 3, 4.5]),
        (86_395 + np.arange(4) * 4.5, 5, [0, 4.5, 9, 13.5]),
        (36_000 + np.array([0, 1, 3, 4]), 1500, [0, 1.5, 3, 4.5]),
    ],
    ids=["uneven", "two shots", "midnight", "whole seconds"],
)
def test_dicom_frame_times_come_from_the_clock_where_tr_is_not_the_frame_time(tmp_path, clock_s, tr_ms, expected_s):
    write_dicom(tmp_path, clock_s, tr_ms)
    scan = read_series(tmp_path)
    assert scan.array[:, 0, 0, 0].tolist() == [100, 101, 102, 103]
    np.testing.assert_allclose(read_timing(scan).frame_times(), expected_s, atol=1e-4)


def test_real_dicom_gives_its_timing(data):
    timing = perfusion.series_timing(data / "dicom" / "ge_epi" / "dicom")
    assert (timing["te_ms"], timing["frame_s"], len(timing["slice_times_s"])) == (30, 5, 15)
    assert timing["sources"]["te_ms"] == "DICOM EchoTime"

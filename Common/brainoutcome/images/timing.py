"""When and how a series was acquired: from options, DICOM, a BIDS sidecar, Slicer's fields or the NIfTI header."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from brainoutcome.errors import InputError
from brainoutcome.images.image import Image, Series

GIVEN = "given"
SHORTEST_FRAME_S = 0.2  # a TR below this is the time between pulses, not between volumes
LONGEST_FRAME_S = 120.0
_TO_SECONDS = {"ms": 1e-3, "msec": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0}
# name: (what messages call it, its option, lowest, highest)
_SETTINGS = {
    "te_ms": ("echo time in ms", "--te-ms", 0.3, 300.0),
    "tr_ms": ("repetition time in ms", "--tr-ms", 1.0, 30_000.0),
    "flip_deg": ("flip angle in degrees", "--flip-deg", 1.0, 180.0),
}


@dataclass(frozen=True, eq=False)
class Timing:
    """What is known of a series. None is unknown, and `sources` says where each known value came from."""

    name: str
    times_s: np.ndarray | None  # of each frame, from the first
    settings: Mapping[str, float | None]
    slice_times_s: np.ndarray | None  # of each slice along `slice_axis`, within its frame
    slice_axis: int
    sources: Mapping[str, str]
    doubt: str = ""  # why there are no frame times

    def frame_times(self) -> np.ndarray:
        if self.times_s is None:
            raise InputError(
                f"{self.name}: {self.doubt}. Give --frame-s. Uneven frames need `VolumeTiming` in the sidecar, or "
                "--frame-times-s where the command has it."
            )
        return self.times_s

    def require(self, setting: str) -> float:
        """The value of "te_ms", "tr_ms" or "flip_deg", or a refusal that names its option."""
        if (value := self.settings[setting]) is None:
            label, option, _, _ = _SETTINGS[setting]
            raise InputError(f"{self.name}: no usable {label} is in its header or sidecar. Give {option}.")
        return value

    def describe(self) -> dict[str, Any]:
        times, slices = self.times_s, self.slice_times_s
        return {
            **self.settings,
            "frame_s": None if times is None else round(float(np.median(np.diff(times))), 6),
            "frame_times_s": None if times is None else times.round(6).tolist(),
            "even": None if times is None else is_even(times),
            "slice_times_s": None if slices is None else slices.tolist(),
            "sources": dict(self.sources),
            "doubt": self.doubt,
        }


def is_even(times_s: np.ndarray) -> bool:
    return bool(np.ptp(np.diff(times_s)) < 0.01 * np.median(np.diff(times_s)))


def read_timing(
    series: Series,
    frame_s: float | None = None,
    frame_times_s: Sequence[float] | None = None,
    **given: float | None,
) -> Timing:
    """The timing of `series`. `frame_s`, `frame_times_s`, `te_ms`, `tr_ms` and `flip_deg` override its own."""
    settings, sources = {}, {}
    for setting in _SETTINGS:
        settings[setting], sources[setting] = read_setting(series, setting, given.get(setting))
    times, note = _frame_times(series, frame_s, frame_times_s)
    sources["frame_s"] = "" if times is None else note
    slices, axis = _slice_times(series, times)
    sources["slice_times_s"] = "" if slices is None else _origin(series, "SliceTiming")
    known = {key: source for key, source in sources.items() if source}
    return Timing(series.name, times, settings, slices, axis, known, note if times is None else "")


def read_setting(scan: Series | Image, setting: str, given: float | None = None) -> tuple[float | None, str]:
    """The value of "te_ms", "tr_ms" or "flip_deg", and its source."""
    label, option, lowest, highest = _SETTINGS[setting]
    if given is not None:
        if not lowest <= given <= highest:
            raise InputError(f"{scan.name}: {option} {given:g} is no {label}. Give {lowest:g} to {highest:g}.")
        return float(given), GIVEN
    fields: Sequence[tuple[str, Callable[[float], float]]] = {
        "te_ms": [("EchoTime", lambda te: te if te >= 1 else 1000 * te), ("MultiVolume.DICOM.EchoTime", float)],
        "tr_ms": [
            ("RepetitionTimeExcitation", lambda tr: 1000 * _seconds(tr)),
            ("RepetitionTime", lambda tr: 1000 * _seconds(tr)),
            ("MultiVolume.DICOM.RepetitionTime", float),
        ],
        "flip_deg": [("FlipAngle", float), ("MultiVolume.DICOM.FlipAngle", float)],
    }[setting]  # type: ignore[assignment]
    for key, convert in fields:
        if (stored := _number(scan.metadata, key)) and lowest <= convert(stored) <= highest:
            return round(convert(stored), 6), _origin(scan, key)
    return None, ""


def _seconds(stored: float) -> float:
    """BIDS asks for seconds, but sidecars typed by hand often hold milliseconds."""
    return stored / 1000 if stored > LONGEST_FRAME_S else stored


def _frame_times(
    series: Series, frame_s: float | None, frame_times_s: Sequence[float] | None
) -> tuple[np.ndarray | None, str]:
    """The times and their source, or None and the reason."""
    frames = np.arange(len(series))
    if frame_s is not None and frame_times_s is not None:
        raise InputError(f"{series.name}: --frame-s and --frame-times-s are both given. Give one.")
    if frame_s is not None or frame_times_s is not None:
        times = _numbers(frame_times_s) if frame_s is None else frames * float(frame_s)
        if fault := _fault(times, len(series)):
            option = "--frame-times-s" if frame_s is None else "--frame-s"
            raise InputError(f"{series.name}: {option} gives {fault}. Correct it, in seconds.")
        return times - times[0], GIVEN
    for times, source in _listed_times(series):
        if fault := _fault(times, len(series)):
            return None, f"{source} gives {fault}"
        return _unrounded(times - times[0], series.metadata), source
    step_s, note = _frame_step(series)
    return (None if step_s is None else frames * step_s), note


def _listed_times(series: Series) -> list[tuple[np.ndarray, str]]:
    fields = series.metadata
    slicer_tag = str(fields.get("MultiVolume.FrameIdentifyingDICOMTagName", ""))
    # Slicer also sorts frames by echo time and by TR, which are in milliseconds too.
    slicer_unit = "" if slicer_tag in ("EchoTime", "RepetitionTime") else "MultiVolume.FrameIdentifyingDICOMTagUnits"
    index_unit = fields.get("sequence_index_unit", fields.get("NRRD_units[pixel]", fields.get("NRRD_units[3]")))
    lists = [
        ("dicom_times_s", "s", "DICOM acquisition times"),
        *((key, "s", _origin(series, key)) for key in ("VolumeTiming", "FrameTimesStart")),
        ("MultiVolume.FrameLabels", fields.get(slicer_unit), "Slicer's MultiVolume.FrameLabels"),
        *((f"axis {axis} index values", index_unit, "Slicer's sequence index") for axis in "03"),
    ]
    return [
        (_numbers(fields[key]) * _TO_SECONDS[str(unit).strip().lower()], source)
        for key, unit, source in lists
        if key in fields and str(unit).strip().lower() in _TO_SECONDS
    ]


def _unrounded(times_s: np.ndarray, fields: Mapping[str, Any]) -> np.ndarray:
    """Some scanners' clocks tick in whole seconds, which makes even frames look uneven."""
    frames = np.arange(len(times_s))
    if np.allclose(times_s, times_s.round(), rtol=0, atol=1e-6) and not is_even(times_s):
        recorded = [_number(fields, key) for key in ("RepetitionTimeExcitation", "RepetitionTime")]
        for step_s in (*recorded, np.polyfit(frames, times_s, 1)[0]):
            if np.ptp(times_s - frames * step_s) < 0.999:
                return frames * step_s
    return times_s


def _frame_step(series: Series) -> tuple[float | None, str]:
    """One time for all frames. TR is that only where each TR excites the whole volume once."""
    fields = series.metadata
    tr_s, source = _seconds(_number(fields, "RepetitionTime")), _origin(series, "RepetitionTime")
    if not tr_s:
        key = "MultiVolume.DICOM.RepetitionTime"
        tr_s, source = _number(fields, key) / 1000, _origin(series, key)
    header_s = round(_seconds(_number(fields, "nifti_step_s")), 6)
    # Most writers leave 1 in the header when they were told no frame time.
    in_header = header_s >= SHORTEST_FRAME_S and header_s != 1
    if tr_s >= SHORTEST_FRAME_S:
        if in_header and abs(header_s - tr_s) > 0.02 * tr_s:
            return None, f"its header has a frame every {header_s:g} s, but {source} is {tr_s:g} s"
        return tr_s, source
    if in_header:
        return header_s, "NIfTI header"
    if tr_s:
        return None, f"its TR of {1000 * tr_s:g} ms is not the frame time, and no frame time is recorded"
    return None, "no frame time is in its header or sidecar"


def _fault(times_s: np.ndarray, frames: int) -> str:
    if len(times_s) != frames:
        return f"{len(times_s)} readable times for {frames} frames"
    steps = np.diff(times_s)
    if not (np.isfinite(times_s).all() and (steps > 0).all()):
        return "times that do not increase"
    if not SHORTEST_FRAME_S <= np.median(steps) <= LONGEST_FRAME_S:
        return f"a frame time of {np.median(steps):g} s, outside {SHORTEST_FRAME_S:g} to {LONGEST_FRAME_S:g} s"
    return ""


def _slice_times(series: Series, times_s: np.ndarray | None) -> tuple[np.ndarray | None, int]:
    direction = str(series.metadata.get("SliceEncodingDirection", "k"))
    axis = {"i": 0, "j": 1}.get(direction[:1], 2)
    if "SliceTiming" not in series.metadata or times_s is None:
        return None, axis
    slices = _numbers(series.metadata["SliceTiming"])
    if len(slices) and slices.max() > LONGEST_FRAME_S:
        slices = slices / 1000
    if len(slices) != series.grid.shape[axis] or not np.ptp(slices) <= 1.05 * np.diff(times_s).max():
        return None, axis
    return (slices[::-1] if direction.endswith("-") else slices), axis


def _origin(scan: Series | Image, key: str) -> str:
    if key.startswith("MultiVolume."):
        return f"Slicer's {key}"
    return f"DICOM {key}" if scan.metadata.get("from_dicom") else f"the sidecar's {key}"


def _numbers(stored: Any) -> np.ndarray:
    """A list of numbers from JSON or from a header's text; empty if it is anything else."""
    try:
        return np.array(stored.replace(",", " ").split() if isinstance(stored, str) else stored, float).ravel()
    except (TypeError, ValueError):
        return np.empty(0)


def _number(fields: Mapping[str, Any], key: str) -> float:
    """The field's one positive value, or 0."""
    values = np.unique(_numbers(fields.get(key, ())))
    return float(values[0]) if len(values) == 1 and 0 < values[0] < np.inf else 0.0

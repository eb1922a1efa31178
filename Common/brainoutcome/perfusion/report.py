"""The reports of `perfusion dsc` and `perfusion dce`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from brainoutcome.images import Image, Mask, resample, resample_mask
from brainoutcome.perfusion.summary import REGIONS, dce_figures, dsc_figures
from brainoutcome.reports import Block, Headline, Picture, Report, Table, Text
from brainoutcome.reports.slices import GREYS, HEAT, Row, montage, spread_slices

SLICES = 6


def dsc_report(values: Mapping[str, Any], images: Mapping[str, Image], masks: Mapping[str, Mask]) -> Report:
    white = masks["normal"].array & np.isfinite(images["cbf"].array)
    flow = float(np.median(images["cbf"].array[white])) if white.any() else float(np.nanmedian(images["cbf"].array))
    shown = [("tmax", "Tmax", 12), ("rcbv", "rCBV", 5), ("cbf", "CBF", float(f"{5 * flow:.2g}")), ("mtt", "MTT", 16)]
    method = [
        "Block-circulant deconvolution (oSVD). Tmax is corrected for the lag that truncation adds; tmax_svd keeps "
        "that lag, as commercial software does, and is longer by 1 to 3 s.",
        "Black within the brain is where no bolus could be measured: fluid, or tissue with almost no flow. "
        "It is not counted in Tmax > 6 s, and neither are specks below 1 mL.",
        f"Leakage was {'' if values['leakage_correction'] else 'not '}corrected. rCBV is relative to the outlined "
        "white matter. CBF and CBV share the uncertain scale of the arterial curve.",
    ]
    blocks = [
        Headline(dsc_figures(values)),
        _maps(images, shown, masks["brain"], masks),
        *_traces(values, "ΔR2* (1/s)"),
        _timing(values, ["te_ms", "frame_s", "tr_ms"]),
        Text("Method", method),
    ]
    return Report("DSC perfusion", blocks, values["warnings"])


def dce_report(values: Mapping[str, Any], images: Mapping[str, Image], masks: Mapping[str, Mask]) -> Report:
    high = max(float(np.nanpercentile(images["ktrans"].array, 99.5)), 0.05)
    shown = [("ktrans", "Ktrans", float(f"{high:.1g}")), ("ve", "ve", 1), ("vp", "vp", 0.2), ("r_squared", "R²", 1)]
    blocks = [
        Headline(dce_figures(values)),
        _maps(images, shown, masks["region"], masks),
        *_traces(values, "Plasma (mM)"),
        _timing(values, ["frame_s"] if values["concentration"] else ["frame_s", "tr_ms", "flip_deg"]),
        Table("Settings", [(key, str(value)) for key, value in values["settings"].items()], half=True),
        Text("Method", ["Extended Tofts model, bounded, with a bolus delay in each voxel that clearly has one."]),
    ]
    return Report("DCE permeability", blocks, values["warnings"])


def _maps(
    images: Mapping[str, Image],
    shown: Sequence[tuple[str, str, float]],
    region: Mask,
    masks: Mapping[str, Mask],
) -> Picture:
    outlines = [(masks[name], style["colour"], style["title"]) for name, style in REGIONS.items() if name in masks]
    grid = region.grid.canonical()
    frame = resample_mask(region, grid).array
    drawn = [(resample_mask(mask, grid).array, colour) for mask, colour, _ in outlines]
    rows = [
        Row(f"{label}, 0 to {top:g}", resample(images[key], grid).array, (0, top), (), HEAT)
        for key, label, top in shown
    ]
    if "baseline" in images:
        baseline = resample(images["baseline"], grid).array
        rows.insert(0, Row("Baseline", baseline, (0, float(np.nanpercentile(baseline[frame], 99))), drawn, GREYS))
    slices = spread_slices(frame, SLICES)
    if drawn and (busiest := int(drawn[0][0].sum(axis=(0, 1)).argmax())) not in slices:
        slices[int(np.abs(np.subtract(slices, busiest)).argmin())] = busiest
    units = ", ".join(
        f"{label} in {images[key].unit}" for key, label, _ in shown if images[key].unit not in ("", "ratio")
    )
    legend = [(HEAT[0], "Low"), (HEAT[-1], "High"), *((colour, label) for _, colour, label in outlines)]
    return Picture("Maps", montage(rows, grid, frame, slices), f"{units}.", legend)


def _traces(values: Mapping[str, Any], unit: str) -> list[Block]:
    from matplotlib.figure import Figure

    def plot(title: str, time_s: np.ndarray, lines: Mapping[str, np.ndarray], label: str) -> Picture:
        figure = Figure((5, 3))
        axes = figure.add_axes((0.14, 0.16, 0.83, 0.8), xlabel="Time (s)", ylabel=label)
        for name, line in lines.items():
            axes.plot(time_s, line, "--" if name.startswith("turn") else "-", label=name, linewidth=1.2)
        if bolus := values["bolus"]:
            axes.axvspan(bolus["arrival_s"], bolus["end_s"], color="0.92")
        axes.legend(fontsize=7, frameon=False, ncols=1 + (len(lines) > 3))
        return Picture.of(title, figure, "The first pass is shaded." if bolus else "", half=True)

    aif, motion = values["aif"], values["motion"]
    lines = {f"Arterial input ({aif['source']})": aif["curve"]}
    if "tissue_curve" in values:
        lines["Ordinary tissue"] = values["tissue_curve"]
    blocks: list[Block] = [plot("Arterial input", aif["time_s"], lines, unit)]
    if motion:
        lines = {
            f"{kind} {axis}": motion[key][:, index]
            for kind, key in (("shift", "shift_mm"), ("turn about", "turn_deg"))
            for index, axis in enumerate(("right", "anterior", "superior"))
        }
        blocks.append(plot("Head motion", motion["time_s"], lines, "mm or degrees"))
    return blocks


def _timing(values: Mapping[str, Any], keys: Sequence[str]) -> Table:
    timing = values["timing"]
    labels = {"te_ms": ("TE", "ms"), "tr_ms": ("TR", "ms"), "frame_s": ("Frame time", "s"), "flip_deg": ("Flip", "°")}
    rows = [
        (labels[key][0], f"{timing[key]:g} {labels[key][1]}", timing["sources"][key])
        for key in keys
        if timing[key] is not None
    ]
    if not timing["even"]:
        rows.append(("Frames", "uneven; the median is shown", timing["sources"]["frame_s"]))
    known = timing["slice_times_s"] is not None
    rows.append(("Slice times", "corrected" if known else "not known", timing["sources"].get("slice_times_s", "")))
    return Table("Timing", rows, ("", "Value", "From"), half=True)

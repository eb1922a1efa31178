"""The one-page report of a prediction."""

from typing import Any

import numpy as np

from brainoutcome.images.brain import tissue_level
from brainoutcome.images.diffusion import Diffusion
from brainoutcome.reports import Block, Headline, Picture, Report, Table, Text
from brainoutcome.reports.slices import HEAT, Row, montage, spread_slices
from brainoutcome.tissue_fate import clinical
from brainoutcome.tissue_fate.tmax import UNIT_NAMES, Tmax

COLOURS = {"lesion": "#ffd52e", "core": "#ff3d7f", "hypoperfusion": "#38e05c", "infarct": "#35b6ff"}
TITLES = {"lesion": "DWI lesion", "core": "Core", "hypoperfusion": "Hypoperfusion", "infarct": "Predicted infarct"}
_ALIGNMENT = {
    "headers": "placed on the DWI by its header",
    "outline": "moved {:.1f} mm to fit the brain's outline",
    "anatomy": "moved {:.1f} mm to fit the anatomy",
}
_PROFILE = (
    f"Target mismatch: core < {clinical.MAX_CORE_ML} mL, ratio ≥ {clinical.MIN_RATIO} and mismatch ≥ "
    f"{clinical.MIN_MISMATCH_ML} mL. It describes the images, and is no advice on treatment."
)


def build_report(values: dict[str, Any], scan: Diffusion, delay: Tmax | None, regions: clinical.Regions) -> Report:
    figures = dict(values["summary"])
    headline = [(label, figures[label]) for label in (*list(TITLES.values())[1:], "Mismatch ratio", "Side")]
    rows = list(figures.items())
    split = list(figures).index("Mismatch volume")
    blocks: list[Block] = [
        Headline(headline),
        _picture(scan, delay, regions),
        Table("Volumes", rows[:split], half=True),
        Table("Mismatch", rows[split:], caption=_PROFILE, half=True),
        Text("How these figures were made", _method(values)),
    ]
    return Report("TissueFate", blocks, values["warnings"])


def summary(values: dict[str, Any]) -> list[tuple[str, str]]:
    """Every figure with its label, worded for a reader. The report and Slicer's table both show these."""

    def shown(key: str, form: str = "{:.1f} mL", undefined: str = "") -> str:
        if values[key] is None:
            return "needs Tmax" if values["missing"] else undefined
        return form.format(values[key])

    verdict = {True: "met", False: "not met", None: "needs Tmax"}[values["target_mismatch"]]
    return [
        *((title, shown(f"{name}_ml")) for name, title in TITLES.items()),
        *((f"Tmax > {level} s", shown(f"tmax_{level}s_ml")) for level in clinical.TMAX_LEVELS_S),
        ("Mismatch volume", shown("mismatch_ml")),
        ("Mismatch ratio", shown("mismatch_ratio", "{:.2f}", "no core")),
        ("Hypoperfusion intensity ratio", shown("hypoperfusion_intensity_ratio", "{:.2f}", "no hypoperfusion")),
        ("Target mismatch profile", verdict),
        ("Side", values["side"]),
    ]


def _picture(scan: Diffusion, delay: Tmax | None, regions: clinical.Regions) -> Picture:
    named, brain = regions.by_name(), scan.brain.array

    def outlines(*names: str) -> list[tuple[np.ndarray, str]]:
        return [(named[name], COLOURS[name]) for name in names if name in named]

    bright = 2.2 * tissue_level(np.nan_to_num(scan.dwi.array))
    rows = [
        Row("DWI", scan.dwi.array, (0, bright), outlines("infarct", "lesion")),
        Row("ADC", scan.adc.array, (0, 1800), outlines("core")),
    ]
    if delay is not None:
        rows.append(Row("Tmax", np.where(brain, delay.image.array, np.nan), (0, 12), outlines("hypoperfusion"), HEAT))
    affected = np.logical_or.reduce(list(named.values()))
    png = montage(rows, regions.grid, brain, spread_slices(affected if affected.any() else brain, 6))
    caption = "Axial slices from below upwards." + (
        "" if delay is None else " Tmax runs from 0 s (dark) to 12 s (yellow)."
    )
    return Picture("Regions", png, caption, [(COLOURS[name], TITLES[name]) for name in named])


def _method(values: dict[str, Any]) -> list[str]:
    infarct = "the core alone, since reperfusion succeeded" if values["reperfused"] else "their union (no reperfusion)"
    read = (
        "ADC was computed from b0 and DWI." if values["adc_unit"] == "computed" else f"ADC was in {values['adc_unit']}."
    )
    if not values["missing"]:
        unit = UNIT_NAMES[values["tmax_unit"]]
        read += f" Tmax was in {unit}, and was {_ALIGNMENT[values['aligned_by']].format(values['alignment_mm'])}."
    if left_out := [f"{count:,} in {name.upper()}" for name, count in values["missing_voxels"].items() if count]:
        read += f" Voxels with no value were left out: {', '.join(left_out)}."
    corrected = ", ".join(TITLES[name] for name in values["corrected"])
    return [
        f"Core is the part of the DWI lesion with ADC < {clinical.CORE_ADC} × 10⁻⁶ mm²/s, and hypoperfusion is "
        f"Tmax > {clinical.HYPOPERFUSION_S} s. The predicted infarct is {infarct}.",
        read,
        f"Corrected by the user: {corrected}." if corrected else "All regions are automatic: check them on the images.",
    ]

"""The `tissue-fate predict` command."""

from functools import partial
from typing import Any

import numpy as np

from brainoutcome import progress
from brainoutcome.errors import InputError
from brainoutcome.images import Image, Mask, Source, read_image, read_mask, resample, resample_mask
from brainoutcome.images.diffusion import Diffusion, read_diffusion
from brainoutcome.results import PathLike, Result, check_folder
from brainoutcome.tissue_fate import clinical
from brainoutcome.tissue_fate.anatomy import Anatomy, study_anatomy
from brainoutcome.tissue_fate.contrast import TISSUE_ADC
from brainoutcome.tissue_fate.hypoperfusion import find_delayed, follow_correction
from brainoutcome.tissue_fate.lesion import find_lesion
from brainoutcome.tissue_fate.report import COLOURS, TITLES, build_report, summary
from brainoutcome.tissue_fate.tmax import Tmax, tmax_from_map, tmax_from_series

COMMAND = "tissue-fate predict"


def predict(
    dwi: Source,
    adc: Source | None = None,
    tmax: Source | None = None,
    *,
    dsc: Source | None = None,
    reperfused: bool = False,
    b_value: float | None = None,
    tmax_unit: str | None = None,
    te_ms: float | None = None,
    frame_s: float | None = None,
    lesion: Source | None = None,
    core: Source | None = None,
    hypoperfusion: Source | None = None,
    infarct: Source | None = None,
    out: PathLike | None = None,
) -> Result:
    """Find the DWI lesion, the core and the hypoperfused tissue, and predict the infarct.

    `dwi` is a b = 1000 image beside `adc`, or a series with b0 from which ADC is computed. Perfusion comes as a
    `tmax` map or a raw `dsc` series. `lesion`, `core`, `hypoperfusion` and `infarct` are corrected masks: each is
    taken as it stands, and the regions that are not given follow from it.
    """
    check_folder(out, COMMAND)
    if tmax is not None and dsc is not None:
        raise InputError("Both --tmax and --dsc were given. Give one of them.")
    if hypoperfusion is not None and tmax is None and dsc is None:
        raise InputError("--hypoperfusion corrects the region found on Tmax. Add --tmax or --dsc.")
    progress.report(0.0, "Reading the diffusion scan")
    scan = read_diffusion(dwi, adc, b_value)
    sources = {"lesion": lesion, "core": core, "hypoperfusion": hypoperfusion, "infarct": infarct}
    corrected = {
        name: read_mask(source, on=scan.dwi, allow_empty=True).array
        for name, source in sources.items()
        if source is not None
    }
    progress.report(0.25, "Aligning perfusion")
    delay = None if tmax is None else tmax_from_map(read_image(tmax), scan, tmax_unit)
    if dsc is not None:
        with progress.part(0.25, 0.6):
            delay = tmax_from_series(dsc, scan, te_ms, frame_s)
    progress.report(0.6, "Finding the lesion")
    anatomy = study_anatomy(scan)
    regions = _find_regions(scan, anatomy, delay, corrected, reperfused)
    progress.report(0.9, "Writing the results")
    values = clinical.measure(regions, anatomy.midline) | {"reperfused": reperfused, "corrected": list(corrected)}
    values |= _provenance(scan, delay)
    values["summary"] = summary(values)
    values["regions"] = {name: {"title": TITLES[name], "colour": COLOURS[name]} for name in regions.by_name()}
    masks = regions.by_name() | {"brain": scan.brain.array}
    outputs: dict[str, Image | Mask] = {
        f"{name}.nii.gz": resample_mask(Mask(array, regions.grid), scan.stored_grid) for name, array in masks.items()
    }
    maps = {"dwi": scan.dwi, "adc": scan.adc} if adc is None else {}
    maps |= {} if delay is None else {"tmax": delay.image}
    for name, image in maps.items():
        outputs[f"{name}_used.nii.gz"] = resample(image, scan.stored_grid)
    report = partial(build_report, values, scan, delay, regions)
    return Result(COMMAND, values, report, outputs).save(out)


def _find_regions(
    scan: Diffusion, anatomy: Anatomy, delay: Tmax | None, corrected: dict[str, np.ndarray], reperfused: bool
) -> clinical.Regions:
    grid = scan.dwi.grid

    def on_scan(region: np.ndarray) -> np.ndarray:
        return resample_mask(Mask(region, anatomy.grid), grid, smooth=True).array

    def on_anatomy(region: np.ndarray) -> np.ndarray:
        return resample_mask(Mask(region, grid), anatomy.grid).array

    if (lesion := corrected.get("lesion")) is None:
        lesion = on_scan(find_lesion(anatomy)) & np.isfinite(scan.dwi.array) | corrected.get("core", False)
    core = corrected.get("core", clinical.find_core(lesion, scan.adc.array))
    delayed = {}
    if delay is not None:
        found = find_delayed(delay.delays, anatomy, on_anatomy(lesion))
        delayed = {level: on_scan(region) for level, region in found.items()}
        if "hypoperfusion" in corrected:
            delayed = follow_correction(delayed, corrected["hypoperfusion"], delay.image.array)
    hypoperfusion = delayed.get(clinical.HYPOPERFUSION_S)
    infarct = corrected.get("infarct", clinical.predict_infarct(core, hypoperfusion, reperfused))
    return clinical.Regions(grid, lesion, core, delayed, infarct)


def _provenance(scan: Diffusion, delay: Tmax | None) -> dict[str, Any]:
    """What was read and assumed, and the cautions that follow from it."""
    brain = scan.brain.array
    unmeasured = brain & ~(np.isfinite(scan.dwi.array) & np.isfinite(scan.adc.array))
    warnings = []
    if (unmeasured_ml := Mask(unmeasured, scan.brain.grid).volume_ml) >= 1:
        warnings.append(f"DWI or ADC has no value in {unmeasured_ml:.0f} mL of the brain, which is left out.")
    if scan.brain.volume_ml < 800:
        warnings.append(f"The scan holds only {scan.brain.volume_ml:.0f} mL of brain, so volumes may be too small.")
    values: dict[str, Any] = {
        "brain_ml": scan.brain.volume_ml,
        "adc_unit": scan.adc_unit,
        "missing_voxels": dict(scan.missing_voxels),
        "missing": [] if delay else ["tmax"],
        "warnings": warnings,
    }
    if delay is None:
        warnings.append("No Tmax was given: hypoperfusion, mismatch and the infarct without reperfusion are missing.")
        return values
    coverage = float(np.isfinite(delay.image.array[brain & (scan.adc.array < TISSUE_ADC[1])]).mean())
    if coverage < 0.9:
        warnings.append(f"Tmax covers {coverage:.0%} of the brain. Hypoperfusion outside it is not counted.")
    warnings += delay.warnings
    values["missing_voxels"]["tmax"] = delay.missing_voxels
    return values | {
        "tmax_unit": delay.stored_unit,
        "tmax_coverage": coverage,
        "aligned_by": delay.aligned_by,
        "alignment_mm": delay.motion_mm,
    }
